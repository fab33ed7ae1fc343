"""Gives a unit's records their random keys, and writes them to runs whenever enough are held."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from prep.counts import Counts
from prep.dataset import trace
from prep.engine import accounts, shuffle
from prep.records import row_layout

# Keys are drawn when a run is written, so these shape the output.
_RUN_BYTES = 24 << 20
_RUN_TRACE_BYTES = 8 << 20
_PYTHON_BYTES_PER_RECORD = 150

# Its split, its payload, the number of ids in its row's body, and its documents' JSON ids.
Record = tuple[str, bytes, int, Sequence[bytes]]


@dataclasses.dataclass(frozen=True)
class SpillSettings:
    """The option `random_seed`, how often each record is written, and the ids around a body."""

    random_seed: int
    copies: int = 1
    markers: int = row_layout.MARKERS


def _emptied(items: list[bytes]) -> Iterator[bytes]:
    """The items in order. Each leaves the list, so that it is freed once it has been copied."""
    items.reverse()
    while items:
        yield items.pop()


class Spill:
    """The runs of one unit.

    Args:
      settings: Its own.
      folder: Where the runs go.
      unit_index: Names them, and with the seed fixes their keys.
      counts: Takes the records and their positions.

    Attributes:
      runs: The split, name and size of each run that has been written.
      checksums: Of each run, by name.
      digests: Of each split's records.
      payload_bytes: Of each split's records.
    """

    def __init__(
        self, settings: SpillSettings, folder: str, unit_index: int, counts: Counts
    ) -> None:
        self.runs: list[tuple[str, str, int]] = []
        self.checksums: dict[str, str] = {}
        self.digests: Counter[str] = Counter()
        self.payload_bytes: Counter[str] = Counter()
        self._copies = settings.copies
        self._markers = settings.markers
        self._folder = folder
        self._unit_index = unit_index
        self._counts = counts
        # Unlike a Generator's methods, the raw stream is the same in every release of NumPy.
        self._keys = np.random.PCG64([settings.random_seed, unit_index])
        self._held: defaultdict[str, list[bytes]] = defaultdict(list)
        self._held_traces: defaultdict[str, list[bytes]] = defaultdict(list)
        self._held_ids: defaultdict[str, int] = defaultdict(int)  # Of one copy.
        self._held_bytes = self._held_trace_bytes = 0

    def add(self, records: Iterable[Record]) -> None:
        copies = self._copies
        for split, payload, body_size, documents in records:
            line = trace.line_of(documents)
            self._held_traces[split] += [line] * copies
            self._held_trace_bytes += len(line) * copies
            self._held[split] += [payload] * copies
            self._held_ids[split] += body_size
            self._held_bytes += (len(payload) + _PYTHON_BYTES_PER_RECORD) * copies
            if self._held_bytes >= _RUN_BYTES or self._held_trace_bytes >= _RUN_TRACE_BYTES:
                self.flush()

    def flush(self) -> None:
        """Writes a run for each split that has records."""
        for split, payloads in sorted(self._held.items()):
            markers = self._markers * len(payloads)
            self._counts.records[split] += len(payloads)
            self._counts.positions[split] += self._held_ids[split] * self._copies + markers
            keys = self._keys.random_raw(len(payloads)).tolist()
            self.digests[split] += accounts.digest(payloads)
            self.payload_bytes[split] += sum(map(len, payloads))
            entries = shuffle.entries(keys, _emptied(self._held_traces[split]), _emptied(payloads))
            entries.sort()
            name = f"scatter-{self._unit_index}-{len(self.runs)}.run"
            size = sum(map(len, entries))
            run = shuffle.Run(f"{self._folder}/{name}", size)
            self.checksums[name] = shuffle.write(run, entries)
            self.runs.append((split, name, size))
        self._held.clear()
        self._held_traces.clear()
        self._held_ids.clear()
        self._held_bytes = self._held_trace_bytes = 0
