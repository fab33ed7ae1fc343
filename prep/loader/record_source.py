"""What `prep.data_source` returns: the records of one dataset or of a mixture, by their numbers."""

import abc
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import SupportsIndex

import numpy as np

from prep.errors import UsageError
from prep.loader import epochs, for_transformers
from prep.loader.features import Features

INDEX_BITS = 40  # A record's masks are drawn from one key, with its epoch before its index.

_RECORDS_AT_ONCE = 64


class RecordSource(abc.ABC):
    """It holds no shard open and no thread, so it can be pickled, forked and shared by threads."""

    collate = staticmethod(for_transformers.collate)

    @property
    @abc.abstractmethod
    def count(self) -> int: ...

    @property
    @abc.abstractmethod
    def split(self) -> str: ...

    @abc.abstractmethod
    def records(self, numbers: list[int], keys: list[int]) -> list[Features]:
        """At least one. Any masks are drawn from the keys. A number past `count` is a repeat."""

    @abc.abstractmethod
    def set_epoch(self, epoch: int) -> None:
        """Gives training records new masks, as `epoch` more epochs would. `Trainer` calls this."""

    @abc.abstractmethod
    def remask(self, record: Features, random: np.random.Generator) -> Features:
        """A record of this source with new masks, for Grain's `random_map`."""

    def __len__(self) -> int:
        epochs.have_accelerate_pass_it_on(RecordSource)  # A loader asks before its first epoch.
        return self.count

    def __getitem__(self, index: SupportsIndex) -> Features:
        return self.__getitems__([index])[0]

    def __iter__(self) -> Iterator[Features]:
        for start in range(0, len(self), _RECORDS_AT_ONCE):
            yield from self.__getitems__(range(len(self))[start : start + _RECORDS_AT_ONCE])

    def __getitems__(self, indices: Sequence[SupportsIndex]) -> list[Features]:
        """The same records as one at a time, and quicker. PyTorch's loader calls it."""
        numbers = list(map(self._number, indices))
        return self.records(numbers, numbers) if numbers else []

    def _number(self, index: SupportsIndex) -> int:
        number, count = operator.index(index), self.count
        if not -count <= number < count:
            raise IndexError(f"{self.split} has no record {number}: it has {count:,}.")
        return number % count


class MixedSource(RecordSource):
    """Takes `counts[i]` records of source i, evenly spread, so any stretch has the same shares."""

    def __init__(
        self, sources: Sequence[RecordSource], counts: Sequence[int], are_masked_alike: bool = True
    ) -> None:
        self._sources, self._counts = sources, counts
        self._are_masked_alike = are_masked_alike
        if self.count >> INDEX_BITS:
            raise UsageError(
                "One of the weights is too small for its dataset. Raise it, or make it 0."
            )

    def __repr__(self) -> str:
        return f"MixedSource({self._sources}, counts={self._counts})"

    @property
    def count(self) -> int:
        return sum(self._counts)

    @property
    def split(self) -> str:
        return self._sources[0].split

    def set_epoch(self, epoch: int) -> None:
        for source in self._sources:
            source.set_epoch(epoch)

    def remask(self, record: Features, random: np.random.Generator) -> Features:
        if not self._are_masked_alike:
            raise UsageError(
                "These datasets differ in their masked_lm_prob or masking, and a record does not "
                "say whose it is. Pass both to prep.data_source, to remask all records alike."
            )
        return self._sources[0].remask(record, random)

    def records(self, numbers: list[int], keys: list[int]) -> list[Features]:
        wanted: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
        for place, (number, key) in enumerate(zip(numbers, keys, strict=True)):
            which, turn = self._locate(number)
            wanted[which].append((place, turn, key))
        found: dict[int, Features] = {}
        for which, triples in wanted.items():
            places, inner_numbers, inner_keys = map(list, zip(*triples, strict=True))
            found |= zip(
                places, self._sources[which].records(inner_numbers, inner_keys), strict=True
            )
        return [found[place] for place in range(len(numbers))]

    def _locate(self, number: int) -> tuple[int, int]:
        """A source, and how many of its records come before. Each takes what earlier ones leave."""
        left = self.count
        for which, count in enumerate(self._counts):
            before = number * count // left
            if (number + 1) * count // left > before:
                return which, before
            number, left = number - before, left - count
        raise AssertionError("The last source takes all that is left.")
