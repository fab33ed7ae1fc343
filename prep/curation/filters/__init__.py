"""The filters of a document's text, in the order in which they judge.

A filter is one file with one function, `reason(document, setting)`. It says why the document is
dropped, or returns None to keep it. It is listed here under the name of its option, and runs when
that option is not at its default.
"""

from collections.abc import Callable
from typing import Any

from prep.curation.filters import gopher, min_words
from prep.sources.document import Document

FILTERS: dict[str, Callable[[Document, Any], str | None]] = {
    "min_words": min_words.reason,
    "quality": gopher.reason,
}
