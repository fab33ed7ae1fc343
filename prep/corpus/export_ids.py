"""The `id` that a document has in an export. What a release gave a document must never change."""

import hashlib
import json
import operator
from typing import TYPE_CHECKING

from prep.corpus.origin import Origin

if TYPE_CHECKING:
    from prep.corpus.batches import Batch

_ID_BYTES = 16


def export_ids(batch: "Batch") -> list[str]:
    """Hashes each document's place in its input, and its first chunk of text."""
    templates = batch.origins.map(_place_template).values
    numbers = zip(batch.numbers.tolist(), batch.indexes.values, strict=True)
    hashed = map(operator.add, map(operator.mod, templates, numbers), batch.texts.strings)
    blake2b = hashlib.blake2b
    return [blake2b(data, digest_size=_ID_BYTES).hexdigest() for data in map(str.encode, hashed)]


def _place_template(origin: Origin) -> str:
    """Returns '["a.tar", ["b.txt", "line", %d, %d, 0]]', to fill with a number and an index."""
    before = json.dumps([origin.file.inner_path, [origin.member, origin.unit]])
    return f"{before.replace('%', '%%').removesuffix(']]')}, %d, %d, {origin.first_byte}]]"
