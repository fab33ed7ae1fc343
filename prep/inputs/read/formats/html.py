"""A saved web page, as one document."""

import re

from prep.inputs.read.formats.base import Items, StreamFormat
from prep.inputs.read.pages import page_text
from prep.inputs.read.pages.page import BadPage
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.records import record_reading
from prep.inputs.read.records.record_reading import Record
from prep.inputs.read.streams import byte_streams

_MAX_BYTES = 64 << 20
_MAX_MEMORY_BYTES = 1 << 30
_FIELDS = ("text", "url", "date")
ASSETS = (".css", ".js", ".json", ".map", ".woff", ".woff2", ".ttf", ".eot", ".xml")
_WHOLE_PAGE_OPENING = re.compile(
    r"\ufeff?\s*+(<\?xml[^>]*>\s*+)?(<!--.*?-->\s*+)*+"
    r"(<(!doctype\s+html|html|head|body)\b[^>]*>\s*+<[a-z!]|<(!doctype|html)\b.*</html>\s*$)",
    re.IGNORECASE | re.DOTALL,
)


class Html(StreamFormat):
    name = "html"
    suffixes = ("html", "htm", "xhtml")

    def recognises(self, opening: str) -> bool:
        return bool(_WHOLE_PAGE_OPENING.match(opening))

    def read(self, stream: byte_streams.Blocks, state: ReadState) -> Items:
        if not state.file.asked_for and state.path.lower().endswith(ASSETS):
            state.counts.skip_file(state.path, "not a page")
            return iter(())
        data = _whole_page(stream)
        try:
            page = page_text.read_html(data, None, _MAX_MEMORY_BYTES, state)
        except page_text.Undecodable as fault:
            state.damaged("undecodable document", f"the page {fault}")
            return iter(())
        except BadPage as fault:
            state.counts.drop(f"page that {fault}")
            return iter(())
        record = Record(1, {"text": page.text, "url": page.url, "date": page.date})
        return record_reading.read_text_records([record], "line", state, _FIELDS)


def _whole_page(stream: byte_streams.Blocks) -> bytes:
    blocks, size = [], 0
    for block in stream:
        blocks.append(block)
        size += len(block)
        if size > _MAX_BYTES:
            raise Damage(f"the page is larger than the limit of {_MAX_BYTES >> 20} MiB")
    return b"".join(blocks)
