"""Checks that a file is a whole fastText classifier, and reads its dictionary.

The library would load one that is cut short, and give wrong scores or never end.
"""

import mmap
import struct
from typing import Any, NamedTuple

_MAGIC = 793712314
_SUPERVISED = 3
_HEADER = struct.Struct("<ii12id")  # The magic number, the version, and the training's settings.
_MODEL_KIND = 9  # Its place among those.
_ENTRY_END = struct.Struct("<qb")  # After each word: its count, and whether it is a label.
_CENTROIDS = 256
_FLOAT_BYTES = 4


class Dictionary(NamedTuple):
    """A model's most frequent words, each with its count in training, and all its labels."""

    words: dict[str, int]
    labels: list[str]


class _Cursor:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.place = data, 0

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(layout, self.data, self.place)
        self.place += struct.calcsize(layout)
        return values

    def skip_word(self) -> int:
        """Moves past a dictionary entry, and returns the offset at which its word ends."""
        end = self.data.find(b"\0", self.place)
        if end < 0:
            raise struct.error
        self.place = end + 1 + _ENTRY_END.size
        return end

    def take_word(self) -> tuple[str, int]:
        """Reads a dictionary entry, and returns its word and its count."""
        start, end = self.place, self.skip_word()
        count, _ = _ENTRY_END.unpack_from(self.data, end + 1)
        return self.data[start:end].decode(errors="replace"), count

    def skip_matrix(self, is_quantised: bool) -> None:
        if not is_quantised:
            rows, columns = self.take("<qq")
            self.place += rows * columns * _FLOAT_BYTES
            return
        has_norms, rows, _, code_bytes = self.take("<?qqi")
        for size in (code_bytes, rows) if has_norms else (code_bytes,):
            self.place += size
            dimensions, *_ = self.take("<4i")
            self.place += dimensions * _CENTROIDS * _FLOAT_BYTES


def dictionary_of(path: str, max_words: int) -> Dictionary:
    """Returns a classifier's dictionary, with at most `max_words` words.

    Raises `ValueError` for any other file, with a message that says what the file is instead.
    """
    with open(path, "rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or _HEADER.unpack(header)[0] != _MAGIC:
            raise ValueError("is no fastText model")
        if _HEADER.unpack(header)[_MODEL_KIND] != _SUPERVISED:
            raise ValueError("holds word vectors, and no classifier")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            try:
                return _dictionary(_Cursor(data), max_words)
            except (struct.error, OverflowError):
                raise ValueError("is cut short or damaged") from None


def _dictionary(cursor: _Cursor, max_words: int) -> Dictionary:
    cursor.place = _HEADER.size
    _, word_count, label_count, _, pruned_count = cursor.take("<iiiqq")
    words = dict(cursor.take_word() for _ in range(min(word_count, max_words)))
    for _ in range(word_count - max_words):
        cursor.skip_word()
    labels = [cursor.take_word()[0] for _ in range(label_count)]
    cursor.place += max(pruned_count, 0) * struct.calcsize("<ii")
    (is_quantised,) = cursor.take("<?")
    cursor.skip_matrix(is_quantised)
    cursor.skip_matrix(cursor.take("<?")[0] and is_quantised)
    if cursor.place != len(cursor.data):
        raise struct.error
    return Dictionary(words, labels)
