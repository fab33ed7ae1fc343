"""Checks that a file is a whole fastText classifier, and reads its dictionary and its weights.

The library would load one that is cut short, and give wrong scores or never end.
"""

import mmap
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

CENTROIDS = 256  # The values of a code in a quantised matrix.

# (text, lowest score) -> each label that reaches it, with its score, the likeliest first.
Predict = Callable[[str, float], list[tuple[str, float]]]

_MAGIC = 793712314
_SUPERVISED = 3
_HEADER = struct.Struct("<ii12id")  # The magic number, the version, and the training's settings.
_MODEL_KIND, _BUCKETS, _MIN_N, _MAX_N = 9, 10, 11, 12  # Their places among those.
_ENTRY_END = struct.Struct("<qb")  # After each word: its count, and whether it is a label.
_FLOAT_BYTES = 4


class Dictionary(NamedTuple):
    """A model's most frequent words, each with its count in training, and all its labels."""

    words: dict[str, int]
    labels: list[str]


class QuantisedMatrix(NamedTuple):
    """A matrix whose rows are cut into `parts`, each stored as the one-byte code of a centroid."""

    codes: bytes
    parts: int
    centroids: bytes


class QuantisedModel(NamedTuple):
    """A model of the kind of lid.176.ftz.

    Attributes:
      words, labels: Each with its count in training.
      buckets: The number of hashes that an n-gram of characters can have.
      min_n, max_n: The characters in such an n-gram.
      kept_ngrams: Pairs of int32: a hash, and its row, counted from after the words' rows.
      vectors, norms: The input matrix is their product.
      output: The output matrix, as float32.
    """

    words: dict[bytes, int]
    labels: dict[str, int]
    buckets: int
    min_n: int
    max_n: int
    kept_ngrams: bytes
    vectors: QuantisedMatrix
    norms: QuantisedMatrix
    output: bytes


class _Cursor:
    def __init__(self, data: mmap.mmap | bytes) -> None:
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

    def take_bytes(self, size: int) -> bytes:
        self.place += size
        return self.data[self.place - size : self.place]

    def take_entry(self) -> tuple[bytes, int]:
        """Reads a dictionary entry, and returns its word and its count."""
        start, end = self.place, self.skip_word()
        count, _ = _ENTRY_END.unpack_from(self.data, end + 1)
        return self.data[start:end], count

    def take_word(self) -> tuple[str, int]:
        word, count = self.take_entry()
        return word.decode(errors="replace"), count

    def take_quantised(self, code_bytes: int) -> QuantisedMatrix:
        codes = self.take_bytes(code_bytes)
        dimensions, parts, *_ = self.take("<4i")
        return QuantisedMatrix(codes, parts, self.take_bytes(dimensions * CENTROIDS * _FLOAT_BYTES))

    def skip_matrix(self, is_quantised: bool) -> None:
        if not is_quantised:
            rows, columns = self.take("<qq")
            self.place += rows * columns * _FLOAT_BYTES
            return
        has_norms, rows, _, code_bytes = self.take("<?qqi")
        for size in (code_bytes, rows) if has_norms else (code_bytes,):
            self.take_quantised(size)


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


def read_quantised(path: str) -> QuantisedModel:
    """Reads a model whose input matrix is pruned and quantised, with norms, as lid.176.ftz's is."""
    with open(path, "rb") as file:
        cursor = _Cursor(file.read())
    header = cursor.take(_HEADER.format)
    _, word_count, label_count, _, pruned_count = cursor.take("<iiiqq")
    words = dict(cursor.take_entry() for _ in range(word_count))
    labels = dict(cursor.take_word() for _ in range(label_count))
    kept_ngrams = cursor.take_bytes(pruned_count * struct.calcsize("<ii"))
    _, _, rows, _, code_bytes = cursor.take("<??qqi")
    vectors, norms = cursor.take_quantised(code_bytes), cursor.take_quantised(rows)
    _, rows, columns = cursor.take("<?qq")
    output = cursor.take_bytes(rows * columns * _FLOAT_BYTES)
    settings = header[_BUCKETS], header[_MIN_N], header[_MAX_N]
    return QuantisedModel(words, labels, *settings, kept_ngrams, vectors, norms, output)
