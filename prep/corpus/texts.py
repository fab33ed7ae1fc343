"""The text column of a batch."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.corpus.columns import Places, gather
from prep.corpus.document import with_lf

Sizes = NDArray[np.int64]


class Buffer(NamedTuple):
    """Texts as UTF-8. Text i is `load()[starts[i]:ends[i]]`, and `load` keeps what it returns."""

    load: Callable[[], bytes]
    starts: Sizes
    ends: Sizes


class Texts(Sequence[str]):
    """Texts as one UTF-8 buffer with offsets, or as the strings that a parser made.

    Stored text is a buffer. It is decompressed only if a pass reads it, and becomes strings only
    if a step asks for them. Its sizes need neither.

    Attributes:
      is_normal: Whether each text is known to be trimmed, with LF for its line ends.
      word_counts: The words in each text, once `measures.word_counts` has counted them.
    """

    word_counts: Sizes | None = None

    def __init__(self, source: list[str] | Buffer, is_normal: bool = False) -> None:
        self._source, self.is_normal = source, is_normal

    @classmethod
    def joined(cls, columns: Sequence["Texts"]) -> "Texts":
        is_normal = all(column.is_normal for column in columns)
        if not any(isinstance(column._source, Buffer) for column in columns):
            return cls([text for column in columns for text in column.strings], is_normal)
        sizes = np.concatenate([column.sizes for column in columns])
        load = functools.cache(lambda: b"".join(column.utf8() for column in columns))
        return cls(Buffer(load, sizes.cumsum() - sizes, sizes.cumsum()), is_normal)

    def __len__(self) -> int:
        return len(self._source.starts if isinstance(self._source, Buffer) else self._source)

    def __getitem__(self, place: Any) -> Any:
        return self.strings[place]

    def __iter__(self) -> Iterator[str]:
        return iter(self.strings)

    @functools.cached_property
    def strings(self) -> list[str]:
        if not isinstance(self._source, Buffer):
            return self._source
        data, slices = _sliced(self._source)
        is_dense = 2 * self.sizes.sum() > len(data)
        if is_dense and data.isascii():
            return list(map(data.decode().__getitem__, slices))
        return list(map(bytes.decode, map(data.__getitem__, slices)))

    @functools.cached_property
    def sizes(self) -> Sizes:
        """The size of each text, in UTF-8 bytes."""
        if isinstance(self._source, Buffer):
            return self._source.ends - self._source.starts
        strings = self._source
        sizes = np.fromiter(map(len, strings), np.int64, len(strings))
        is_ascii = list(map(str.isascii, strings))
        if not all(is_ascii):
            others = np.flatnonzero(np.logical_not(is_ascii))
            sizes[others] = list(map(len, map(str.encode, gather(strings, others))))
        return sizes

    def utf8(self) -> bytes:
        """Returns all the texts, end to end."""
        if not isinstance(self._source, Buffer):
            return b"".join(map(str.encode, self._source))
        load, starts, ends = self._source
        if not len(starts):
            return b""
        gaps = np.flatnonzero(starts[1:] != ends[:-1])  # Where a row was left out.
        data, slices = _sliced(Buffer(load, starts[np.r_[0, gaps + 1]], ends[np.r_[gaps, -1]]))
        return b"".join(map(data.__getitem__, slices))

    def take(self, places: Places) -> "Texts":
        if isinstance(self._source, Buffer):
            load, starts, ends = self._source
            taken = Texts(Buffer(load, starts[places], ends[places]), self.is_normal)
        else:
            taken = Texts(gather(self._source, places), self.is_normal)
        if "sizes" in vars(self):
            taken.sizes = self.sizes[places]
        if self.word_counts is not None:
            taken.word_counts = self.word_counts[places]
        return taken

    def updated(self, new_texts: dict[int, str], is_normal: bool) -> "Texts":
        """Returns a copy with new texts at some places. `is_normal` describes the new texts."""
        if not new_texts:
            return self
        strings = list(self.strings)
        for place, text in new_texts.items():
            strings[place] = text
        return Texts(strings, self.is_normal and is_normal)

    def normalised(self, newline: str) -> "Texts":
        r"""Trims each text, and substitutes its line ends: ' One\r\ntwo.\n' -> 'One two.'."""
        if self.is_normal and newline == "\n":
            return self
        keeps_sizes = self.is_normal and len(newline.encode()) == 1
        if keeps_sizes and isinstance(self._source, Buffer):
            load, starts, ends = self._source
            replaced = functools.cache(lambda: load().replace(b"\n", newline.encode()))
            return Texts(Buffer(replaced, starts, ends))
        strings = self.strings
        if not self.is_normal:
            if any(map(operator.contains, strings, itertools.repeat("\r"))):
                strings = list(map(with_lf, strings))
            strings = list(map(str.strip, strings))
        if newline != "\n":
            old, new = itertools.repeat("\n"), itertools.repeat(newline)
            strings = list(map(str.replace, strings, old, new))
        normalised = Texts(strings, is_normal=newline == "\n")
        if keeps_sizes and "sizes" in vars(self):
            normalised.sizes = self.sizes
        return normalised

    def __reduce__(self) -> tuple[Any, ...]:
        return Texts, (self.strings, self.is_normal)


def for_core(texts: Sequence[str]) -> list[str] | tuple[bytes, Sizes, Sizes]:
    """Returns texts in a form that the compiled core takes. A buffer is not decoded or copied."""
    source = texts._source if isinstance(texts, Texts) else list(texts)
    return (source.load(), source.starts, source.ends) if isinstance(source, Buffer) else source


def _sliced(buffer: Buffer) -> tuple[bytes, "map[slice]"]:
    """Returns the stretch of a buffer that its texts lie in, and the slice of that for each."""
    load, starts, ends = buffer
    low, high = (int(starts.min()), int(ends.max())) if len(starts) else (0, 0)
    return load()[low:high], map(slice, (starts - low).tolist(), (ends - low).tolist())
