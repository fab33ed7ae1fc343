"""A saved web page, as one document."""

import re

from prep.pages.page import BadPage
from prep.sources import pages, records, streams
from prep.sources.formats.base import Items, StreamFormat
from prep.sources.read_state import Damage, Reading
from prep.sources.records import Record

_MAX_BYTES = 64 << 20
_MAX_MEMORY_BYTES = 1 << 30
_FIELDS = ("text", "url", "date")
ASSETS = (".css", ".js", ".json", ".map", ".woff", ".woff2", ".ttf", ".eot", ".xml")
_START_OF_A_PAGE = re.compile(
    r"\ufeff?\s*+(<\?xml[^>]*>\s*+)?(<!--.*?-->\s*+)*+"
    r"(<(!doctype\s+html|html|head|body)\b[^>]*>\s*+<[a-z!]|<(!doctype|html)\b.*</html>\s*$)",
    re.IGNORECASE | re.DOTALL,
)


class Html(StreamFormat):
    name = "html"
    suffixes = ("html", "htm", "xhtml")

    def recognises(self, opening: str) -> bool:
        return bool(_START_OF_A_PAGE.match(opening))

    def read(self, stream: streams.Blocks, reading: Reading) -> Items:
        if not reading.file.asked_for and reading.path.lower().endswith(ASSETS):
            reading.counts.skip_file(reading.path, "not a page")
            return iter(())
        data = streams.as_file(stream).read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise Damage(f"the page is larger than the limit of {_MAX_BYTES >> 20} MiB")
        try:
            page = pages.read_html(data, None, _MAX_MEMORY_BYTES, reading)
        except pages.Undecodable as fault:
            reading.damaged("undecodable document", f"the page {fault}")
            return iter(())
        except BadPage as fault:
            reading.counts.drop(f"page that {fault}")
            return iter(())
        record = Record(1, {"text": page.text, "url": page.url, "date": page.date})
        return records.read_text_records([record], "line", reading, _FIELDS)
