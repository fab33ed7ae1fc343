"""The `id` that a document has in an export. What a release gave a document must never change."""

import hashlib
import json

from prep.corpus.document import Document

ID = "id"

_ID_BYTES = 16


def export_id(document: Document) -> str:
    """A hash of the document's place in its input, and of its first chunk of text."""
    _, *place, _ = document.id
    digest = hashlib.blake2b(
        json.dumps([document.file.inner_path, place]).encode(), digest_size=_ID_BYTES
    )
    digest.update(document.text.encode())
    return digest.hexdigest()
