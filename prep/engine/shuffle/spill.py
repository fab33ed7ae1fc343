"""Gives a unit's records random keys, and writes them to sorted runs as the buffer fills."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from prep.corpus.byte_strings import ByteStrings
from prep.counts import Counts
from prep.dataset import trace
from prep.engine.checks import accounts
from prep.engine.shuffle import sorted_runs
from prep.engine.shuffle.sorted_runs import Entries
from prep.formats import row_layout

# Keys are drawn when a run is written, so these shape the output.
_RUN_BYTES = 24 << 20
_RUN_TRACE_BYTES = 8 << 20
_PYTHON_BYTES_PER_RECORD = 150

# A record's split, its payload, the number of ids in its row's body, and its documents' JSON ids.
SpillRecord = tuple[str, bytes, int, Sequence[bytes]]


@dataclasses.dataclass(frozen=True)
class SpillSettings:
    """How records are written to runs.

    Attributes:
      random_seed: The option of that name.
      copies: How many times each record is written.
      markers: The number of ids around a row's body, such as [CLS] and [SEP].
    """

    random_seed: int
    copies: int = 1
    markers: int = row_layout.MARKERS


class Spill:
    """Buffers the records of one unit, and writes them to sorted runs.

    Args:
      settings: The seed, and the copies and markers of a record.
      folder: Where the runs go.
      unit_index: Names the runs, and with the seed fixes their keys.
      counts: Receives the numbers of records and positions.

    Attributes:
      runs: The split, name and size of each run that has been written.
      checksums: The checksum of each run, by its name.
      digests: The digest of each split's records.
      payload_bytes: The size of each split's records.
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
        self._payloads: defaultdict[str, list[bytes]] = defaultdict(list)
        self._traces: defaultdict[str, list[bytes]] = defaultdict(list)
        self._body_ids: defaultdict[str, int] = defaultdict(int)  # Of one copy.
        self._buffered_bytes = self._buffered_trace_bytes = 0

    def add(self, records: Iterable[SpillRecord]) -> None:
        """Buffers the records, and writes runs whenever the buffer is full."""
        copies = self._copies
        for split, payload, body_size, documents in records:
            line = trace.encode_line(documents)
            self._traces[split].append(line)
            self._buffered_trace_bytes += len(line) * copies
            self._payloads[split].append(payload)
            self._body_ids[split] += body_size
            self._buffered_bytes += (len(payload) + _PYTHON_BYTES_PER_RECORD) * copies
            if self._buffered_bytes >= _RUN_BYTES or self._buffered_trace_bytes >= _RUN_TRACE_BYTES:
                self.flush()

    def flush(self) -> None:
        """Writes a run for each split that has records."""
        for split, distinct in sorted(self._payloads.items()):
            with_copies = np.arange(len(distinct)).repeat(self._copies)
            payloads = ByteStrings.from_list(distinct)[with_copies]
            traces = ByteStrings.from_list(self._traces[split])[with_copies]
            markers = self._markers * len(payloads)
            self._counts.records[split] += len(payloads)
            self._counts.positions[split] += self._body_ids[split] * self._copies + markers
            self.digests[split] += accounts.digest(payloads)
            self.payload_bytes[split] += int(payloads.sizes.sum())
            entries = Entries(self._keys.random_raw(len(payloads)), traces, payloads).sorted()
            name, size = f"scatter-{self._unit_index}-{len(self.runs)}.run", entries.size
            run = sorted_runs.ShuffleRun(f"{self._folder}/{name}", size)
            self.checksums[name] = sorted_runs.write(run, entries.in_batches())
            self.runs.append((split, name, size))
        self._payloads.clear()
        self._traces.clear()
        self._body_ids.clear()
        self._buffered_bytes = self._buffered_trace_bytes = 0
