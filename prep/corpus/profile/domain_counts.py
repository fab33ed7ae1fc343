"""Finds the domains with the most documents, in bounded memory, and the same in any order.

Each task fills a `DomainCounts`, and reports its `TopDomains`. `DomainRanking` adds those up.
"""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from prep.corpus import hashing, measures
from prep.corpus.batches import Batch
from prep.corpus.columns import gather
from prep.corpus.store.tables import Integers

MAX_TOP_DOMAINS = 4096  # That a task reports, and that are left after each addition.
MAX_COUNTED_DOMAINS = 1 << 17  # In one task. With more, it counts a sample of its documents.

_SAMPLE_BITS = 4  # Each sample has a sixteenth of the documents of the one before.
_SAMPLES = 8
_MAX_WAITING_DOCUMENTS = 8192


@dataclasses.dataclass(frozen=True)
class TopDomains:
    """The numbers of documents in the largest domains.

    Attributes:
      documents: The count for each domain, whether kept or dropped.
      dropped: How many of those a step dropped.
      is_whole: Whether no domain was left out.
      is_exact: Whether the counts of the listed domains are exact.
    """

    documents: dict[str, int] = dataclasses.field(default_factory=dict)
    dropped: dict[str, int] = dataclasses.field(default_factory=dict)
    is_whole: bool = True
    is_exact: bool = True

    def __add__(self, other: Self) -> "TopDomains":
        documents, dropped = Counter(self.documents), Counter(self.dropped)
        documents.update(other.documents)
        dropped.update(other.dropped)
        is_whole = self.is_whole and other.is_whole
        is_exact = is_whole and self.is_exact and other.is_exact
        return TopDomains(documents, dropped, is_whole, is_exact).bounded()

    def bounded(self) -> "TopDomains":
        """Leaves out the smallest domains if there are too many. Ties all stay or all go."""
        if len(self.documents) <= MAX_TOP_DOMAINS:
            return self
        too_few = sorted(self.documents.values())[-MAX_TOP_DOMAINS - 1]
        documents = {name: count for name, count in self.documents.items() if count > too_few}
        dropped = {name: count for name, count in self.dropped.items() if name in documents}
        return TopDomains(documents, dropped, is_whole=False, is_exact=self.is_exact)

    def renamed(self, rename: Callable[[str], str]) -> "TopDomains":
        """Returns the counts under new names. Domains that get the same name are added up."""
        documents, dropped = Counter[str](), Counter[str]()
        for name, count in self.documents.items():
            documents[rename(name)] += count
            dropped[rename(name)] += self.dropped.get(name, 0)
        return dataclasses.replace(self, documents=documents, dropped=dropped)

    def ranked(self, count: int) -> list[tuple[str, int, int]]:
        """Returns the `count` largest domains, as (name, documents kept, documents dropped)."""
        ranked = sorted(self.documents.items(), key=lambda item: (-item[1], item[0]))[:count]
        dropped = Counter(self.dropped)
        return [(name, total - dropped[name], dropped[name]) for name, total in ranked]


class _SampleCounts(NamedTuple):
    """Documents by their domain: all of them, and those that were dropped."""

    documents: Counter[str]
    dropped: Counter[str]


class _Waiting(NamedTuple):
    """Documents that are yet to be counted, since a list is quicker to hand on than a counter."""

    domains: list[Any]  # None for a document that has none.
    seeds: Integers
    is_kept: bool


class DomainCounts:
    """Counts one task's documents by domain.

    It counts all of them, and also ever smaller samples, which a hash of each document chooses. A
    sample with too many domains is given up. Which are left then does not depend on the order.
    """

    def __init__(self) -> None:
        self._samples = {level: _SampleCounts(Counter(), Counter()) for level in range(_SAMPLES)}
        self._waiting: list[_Waiting] = []
        self._waiting_documents = 0

    def add(self, batch: Batch, is_kept: bool) -> None:
        if any(domains := measures.domains(batch)):
            assert batch.digests is not None
            seeds = batch.digests["for_split"].astype(np.uint64) ^ batch.numbers.astype(np.uint64)
            self._wait(_Waiting(domains, seeds, is_kept))

    def add_plain(self, saved: dict[str, Any]) -> None:
        """Adds what `to_plain` gave."""
        self._add_samples(dict(enumerate(saved["samples"], saved["first"])), saved["first"])

    def __iadd__(self, other: Self) -> Self:
        self._add_samples(other._samples, min(other._samples))
        for waiting in other._waiting:
            self._wait(waiting)
        return self

    def to_plain(self) -> dict[str, Any]:
        """Returns the counts as plain values; an empty dict if no document had a URL."""
        self._count_waiting()
        first, samples = min(self._samples), list(filter(any, self._samples.values()))
        return {"first": first, "samples": samples} if first or samples else {}

    def top(self) -> TopDomains:
        """Returns the largest domains, with estimated counts if only a sample was counted."""
        self._count_waiting()
        level = min(self._samples)
        top = TopDomains(*self._samples[level]).bounded()
        if level == 0:
            return top
        documents, dropped = (
            {name: count << _SAMPLE_BITS * level for name, count in counts.items()}
            for counts in (top.documents, top.dropped)
        )
        return TopDomains(documents, dropped, is_whole=False, is_exact=False)

    def _wait(self, waiting: _Waiting) -> None:
        self._waiting.append(waiting)
        self._waiting_documents += len(waiting.domains)
        if self._waiting_documents > _MAX_WAITING_DOCUMENTS:
            self._count_waiting()

    def _count_waiting(self) -> None:
        for is_kept in {waiting.is_kept for waiting in self._waiting}:
            alike = [waiting for waiting in self._waiting if waiting.is_kept == is_kept]
            domains = list(itertools.chain.from_iterable(waiting.domains for waiting in alike))
            draws = hashing.mix_bits(np.concatenate([waiting.seeds for waiting in alike]))
            self._count(domains, draws, is_kept)
        self._waiting, self._waiting_documents = [], 0
        self._give_up_samples(before=0)

    def _count(self, domains: list[Any], draws: Integers, is_kept: bool) -> None:
        for level, sample in self._samples.items():
            if level:
                places = np.flatnonzero(draws < np.uint64(1 << 64 - _SAMPLE_BITS * level))
                domains, draws = gather(domains, places), draws[places]
            if not domains:
                break
            sample.documents.update(filter(None, domains))
            sample.dropped.update(() if is_kept else filter(None, domains))

    def _add_samples(self, samples: dict[int, _SampleCounts], first_level: int) -> None:
        for level, (documents, dropped) in samples.items():
            if documents and level in self._samples:
                self._samples[level].documents.update(documents)
                self._samples[level].dropped.update(dropped)
        self._give_up_samples(before=first_level)

    def _give_up_samples(self, before: int) -> None:
        """Deletes the samples before a level, and any more that have too many domains."""
        for level, sample in list(self._samples.items())[:-1]:
            if level >= before and len(sample.documents) <= MAX_COUNTED_DOMAINS:
                break
            del self._samples[level]


class DomainRanking:
    """Adds up the tasks' top domains, which may come in any order.

    What an addition leaves out depends on what is added. So tasks are always added as in one binary
    tree: 0 and 1, 2 and 3, and then those two sums. Only sums that await their sibling are held,
    and they are few if the tasks end in about the order of their numbers.
    """

    def __init__(self) -> None:
        self._sums: dict[tuple[int, int], TopDomains] = {}  # By height, and place at that height.

    def add(self, task_number: int, domains: TopDomains) -> None:
        height, place = 0, task_number
        while (sibling := self._sums.pop((height, place ^ 1), None)) is not None:
            height, place, domains = height + 1, place // 2, domains + sibling
        self._sums[height, place] = domains

    def total(self) -> TopDomains:
        first, *others = [self._sums[node] for node in sorted(self._sums)] or [TopDomains()]
        return sum(others, first)
