"""Probes a file on the web, and checks that its server sent no error page in its place."""

import re
from posixpath import splitext

from prep.errors import DataError
from prep.inputs import code_names, file_names
from prep.inputs.read.streams import compression
from prep.storage import web
from prep.storage.entry import Entry
from prep.urls import Url
from prep.user_code import UserCode

_START_OF_A_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|error)\b",
    re.IGNORECASE | re.DOTALL,
)
_NAME_OF_A_NOTICE = re.compile(r"error|log_?-?in|sign_?-?in|denied|expired|forbidden|^40\d\b", re.I)


def entry_of(url: Url, input_format: str | UserCode | None) -> Entry:
    """Returns the entry for a URL. Raises `DataError` if the server sent something else."""
    probe, name = web.probe(url), url.rpartition("/")[2]
    is_page = _is_of_type(probe, "html", b"<") or bool(_START_OF_A_PAGE.match(probe.head))
    is_as_asked = probe.final_name == name and file_names.is_page(url)
    if is_page and not (is_as_asked or input_format in ("html", "code")):
        raise DataError(
            f"{url}: the server sent a web page, most likely an error or a login, in place of the "
            "file. Check the address and your access. To train on that page, set "
            "--input_format html."
        )
    if not is_page and _is_something_else(probe, name):
        raise DataError(
            f"{url}: the server sent {probe.final_name} ({probe.content_type or 'no type'}), which "
            "is most likely an error. Check the address and your access, or download the file."
        )
    if url.lower().endswith(code_names.COMPRESSED) and not compression.codec_of(probe.head):
        raise DataError(
            f"{url}: what the server sent is not compressed, so it is most likely an error. "
            "Check the address and your access, or download the file first."
        )
    return probe.entry


def _is_of_type(probe: web.Probe, name: str, start: bytes) -> bool:
    return name in probe.content_type and (
        probe.is_encoded or probe.head.lstrip().startswith(start)
    )


def _is_something_else(probe: web.Probe, name: str) -> bool:
    """Returns whether the server sent another file than the one that was asked for.

    A redirect to a mirror keeps the suffix, and one to a content network may have none.
    """
    asked, sent = (splitext(file_name.lower())[1] for file_name in (name, probe.final_name))
    if probe.final_name != name and _NAME_OF_A_NOTICE.search(probe.final_name):
        return True
    is_json = _is_of_type(probe, "json", b"{") and "json" not in name.lower()
    return bool(asked) and (is_json or sent not in ("", asked))
