"""Web addresses in a document's fields."""

import re

_CREDENTIALS = re.compile(r"\A(\s*[a-z][a-z\d+.-]*://)[^/?#\s]*@", re.IGNORECASE)


def without_credentials(text: str) -> str:
    """'http://me:secret@a.org/' -> 'http://a.org/'. Any other text stays as it is."""
    return _CREDENTIALS.sub(r"\1", text) if "@" in text else text
