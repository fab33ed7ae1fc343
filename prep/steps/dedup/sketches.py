"""What is stored of a document so that any task can compare it, and that comparison."""

import struct
from typing import NamedTuple

import numpy as np

from prep.corpus.batches import Batch
from prep.corpus.store.tables import Integers
from prep.steps.dedup import operators, shingles
from prep.steps.dedup.shingles import Shingles

MIN_SIMILARITY = 0.7  # A change to it changes datasets.

_MAX_SHORT_SHINGLES = 100  # In a text no longer than this, one operator can be what matters.
_MAX_SHORT_CHARACTERS = 4000
_HEADER = struct.Struct("<II")  # The sizes of the first two parts of a record.


class Sketch(NamedTuple):
    """A document, as far as dedup needs it.

    Attributes:
      shingles: Its least shingles, as the bytes of 64-bit integers.
      short_text: Its text if that is short, as UTF-8.
      name: For earlier data, its id and its place, as JSON.
    """

    shingles: bytes = b""
    short_text: bytes = b""
    name: bytes = b""


def encode(sketch: Sketch) -> bytes:
    return _HEADER.pack(len(sketch.shingles), len(sketch.short_text)) + b"".join(sketch)


def decode(record: bytes) -> Sketch:
    shingles_size, text_size = _HEADER.unpack_from(record)
    text_start = _HEADER.size + shingles_size
    name_start = text_start + text_size
    return Sketch(
        record[_HEADER.size : text_start], record[text_start:name_start], record[name_start:]
    )


def sketch_documents(batch: Batch, hashed: Shingles | None = None) -> list[Sketch]:
    """Returns the sketch of each document of a normalised batch.

    `hashed` has the shingles of `batch.texts`, if the caller has found them already.
    """
    least = _least_shingles(batch, hashed or shingles.hash_shingles(batch.texts.strings))
    return [
        Sketch(
            hashes.tobytes(),
            text[:_MAX_SHORT_CHARACTERS].encode() if len(hashes) <= _MAX_SHORT_SHINGLES else b"",
        )
        for text, hashes in zip(batch.texts.strings, least, strict=True)
    ]


def _least_shingles(batch: Batch, hashed: Shingles) -> list[Integers]:
    """Returns each document's least shingles. If it is too short for one, that is its hash."""
    hashes, starts, ends = hashed
    bounds = zip(starts.tolist(), ends.tolist(), strict=True)
    least = [shingles.sketch(hashes[start:end]) for start, end in bounds]
    for place in batch.long_places:
        for chunk in batch.rests.values[place]:
            further = shingles.hash_shingles([chunk]).hashes
            least[place] = shingles.sketch(np.concatenate([least[place], further]))
    text_hashes = shingles.hash_visible_texts(batch)
    return [
        hashes if len(hashes) else text_hashes[place : place + 1]
        for place, hashes in enumerate(least)
    ]


def is_copy(sketch: Sketch, survivor: Sketch, max_extra_shingles: float) -> bool:
    """Returns whether a document may be dropped for another.

    It may not if the other lacks more than `max_extra_shingles` of its shingles.
    """
    if sketch.shingles != survivor.shingles:
        similarity, extra_shingles = shingles.compare(
            np.frombuffer(sketch.shingles, np.uint64), np.frombuffer(survivor.shingles, np.uint64)
        )
        if similarity < MIN_SIMILARITY or extra_shingles > max_extra_shingles:
            return False
    return not operators.differ(sketch.short_text.decode(), survivor.short_text.decode())
