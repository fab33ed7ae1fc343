"""The two general kinds of column that a batch is made of.

Like a NumPy array, each has `take(places)`, which gives the rows at those places.
"""

import dataclasses
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")
Mapped = TypeVar("Mapped")

Places = NDArray[np.intp]  # Row numbers within a batch.


def gather(values: Sequence[T], places: Places) -> list[T]:
    """Returns the values at these places: (['a', 'b', 'c'], [2, 0]) -> ['c', 'a']."""
    return list(map(values.__getitem__, places.tolist()))


class Column(Generic[T]):
    """A list that is made when it is first read, so that a pass pays only for what it uses.

    Args:
      source: The values, or a function that makes them.

    Attributes:
      is_blank: Whether `blank` made it, so that all its values are the default.
    """

    __slots__ = ("_source", "is_blank")

    def __init__(self, source: list[T] | Callable[[], list[T]], is_blank: bool = False) -> None:
        self._source, self.is_blank = source, is_blank

    @classmethod
    def blank(cls, default: T, length: int) -> "Column[T]":
        return cls([default] * length, is_blank=True)

    @classmethod
    def joined(cls, columns: Sequence["Column[T]"]) -> "Column[T]":
        return cls(
            lambda: list(itertools.chain.from_iterable(column.values for column in columns)),
            all(column.is_blank for column in columns),
        )

    @property
    def values(self) -> list[T]:
        if callable(self._source):
            self._source = self._source()
        return self._source

    def take(self, places: Places) -> "Column[T]":
        if self.is_blank:
            return Column(self.values[:1] * len(places), is_blank=True)
        return Column(lambda: gather(self.values, places))

    def updated(self, new_values: dict[int, T]) -> "Column[T]":
        """Returns a copy with new values at some places."""
        if not new_values:
            return self
        values = list(self.values)
        for place, value in new_values.items():
            values[place] = value
        return Column(values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self.values, self.is_blank)


@dataclasses.dataclass(frozen=True, slots=True)
class Categorical(Generic[T]):
    """A column in which many rows share a value. Row i has `categories[codes[i]]`.

    Whatever follows from a value is worked out once for each category, and not for each row.

    Attributes:
      categories: The values. Each is used by some row, and two may be equal.
      codes: For each row, the index of its category.
    """

    categories: list[T]
    codes: Places

    @classmethod
    def constant(cls, value: T, length: int) -> "Categorical[T]":
        return cls([value] if length else [], np.zeros(length, np.intp))

    @classmethod
    def from_values(cls, values: Sequence[Hashable]) -> "Categorical[Any]":
        """Encodes a list: ['a', 'b', 'a'] -> Categorical(['a', 'b'], [0, 1, 0])."""
        numbers = dict(zip(dict.fromkeys(values), itertools.count(), strict=False))
        if len(numbers) == 1:
            return Categorical.constant(values[0], len(values))
        codes = np.fromiter(map(numbers.__getitem__, values), np.intp, len(values))
        return Categorical(list(numbers), codes)

    @classmethod
    def joined(cls, columns: Sequence["Categorical[T]"]) -> "Categorical[T]":
        categories: list[T] = []
        codes = []
        for column in columns:
            if column.categories != categories[-1:]:
                categories += column.categories
            codes.append(column.codes + (len(categories) - len(column.categories)))
        return cls(categories, np.concatenate(codes))

    def __getitem__(self, place: int) -> T:
        return self.categories[self.codes[place]]

    @property
    def values(self) -> list[T]:
        if len(self.categories) == 1:
            return self.categories * len(self.codes)
        return gather(self.categories, self.codes)

    def take(self, places: Places) -> "Categorical[T]":
        if len(self.categories) == 1:
            return Categorical.constant(self.categories[0], len(places))
        used, codes = np.unique(self.codes[places], return_inverse=True)
        return Categorical(gather(self.categories, used), codes)

    def map(self, function: Callable[[T], Mapped]) -> "Categorical[Mapped]":
        return Categorical(list(map(function, self.categories)), self.codes)

    def merged(self) -> "Categorical[T]":
        """Returns the same column with no two categories equal."""
        distinct = Categorical.from_values(self.categories)
        return Categorical(distinct.categories, distinct.codes[self.codes])

    def array(self, function: Callable[[T], Any], dtype: DTypeLike) -> NDArray[Any]:
        """Returns the function's result for each row."""
        return np.array(list(map(function, self.categories)), dtype)[self.codes]

    def paired(self, others: Sequence[Hashable]) -> "Categorical[tuple[T, Any]]":
        """Returns the column of pairs (this column's value, the other value of its row)."""
        pairs = Categorical.from_values(list(zip(self.codes.tolist(), others, strict=True)))
        return pairs.map(lambda pair: (self.categories[pair[0]], pair[1]))

    def groups(self) -> Iterator[tuple[T, Places]]:
        """Yields each category with its rows, in the order in which they first occur."""
        if len(self.categories) == 1:
            yield self.categories[0], np.arange(len(self.codes))
            return
        order = self.codes.argsort(kind="stable")
        groups = np.split(order, np.bincount(self.codes).cumsum()[:-1]) if len(order) else []
        for places in sorted(groups, key=lambda places: places[0]):
            yield self[places[0]], places

    def totals(self, amounts: NDArray[np.int64] | None = None) -> Iterator[tuple[T, int]]:
        """Yields each category with the sum of its rows' amounts, or else with their number."""
        sums = np.bincount(self.codes, amounts).astype(np.int64)
        return zip(self.categories, sums.tolist(), strict=True)
