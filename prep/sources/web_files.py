"""A file on the web, once it is plain that its server did not send an error page in its place."""

import re

from prep.errors import DataError
from prep.sources import code_names, compression, file_names
from prep.storage import web
from prep.storage.entry import Entry
from prep.urls import Url

_START_OF_A_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|error)\b",
    re.IGNORECASE | re.DOTALL,
)


def entry_of(url: Url, input_format: str | None) -> Entry:
    """Raises `DataError` for an answer that is not what the address names."""
    entry, head, content_type, final_name = web.probe(url)
    is_markup = "html" in content_type.lower() and head.lstrip().startswith(b"<")
    is_page = is_markup or bool(_START_OF_A_PAGE.match(head))
    is_as_asked = final_name == url.rpartition("/")[2] and file_names.is_page(url)
    if is_page and not (is_as_asked or input_format in ("html", "code")):
        raise DataError(
            f"{url}: the server sent a web page, most likely an error or a login, in place of the "
            "file. Check the address and your access. To train on that page, set "
            "--input_format html."
        )
    if head and code_names.COMPRESSED.search(url.lower()) and not compression.codec_of(head):
        raise DataError(
            f"{url}: what the server sent is not compressed, so it is most likely an error. "
            "Check the address and your access, or download the file first."
        )
    return entry
