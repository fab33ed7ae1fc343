"""A sample from all across the inputs, for a forecast: windows on their stored bytes."""

import bisect
import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prep.corpus.funnel import Funnel
from prep.curation.curator import Curator
from prep.sources import file_names, loads, reader, streams
from prep.sources.files import File, Part
from prep.sources.loads import Load
from prep.sources.read_state import Meter

_WINDOWS, _WINDOW_BYTES = 128, 64 << 10
_MAX_SEARCHED_BYTES = 2 << 20  # For the start of a document.
_MIN_WINDOWS = 4  # Of each stratum.
_MAX_WINDOW_FILES = 100
_MAX_NAMED_SOURCES = 30


class Stratum(NamedTuple):
    """Files that are alike in their source, and in what becomes of their documents."""

    name: str
    split: str
    weight: float
    share_name: str


@dataclasses.dataclass
class Window:
    """Some files, or a range of one, which stand for so many stored bytes of their stratum.

    Attributes:
      is_cut: Whether its one part starts where reading can, and may end inside a document.
    """

    stratum: Stratum
    stands_for: float
    parts: list[Part] = dataclasses.field(default_factory=list)
    is_cut: bool = False


class Sample(NamedTuple):
    """The windows, and the number and the bytes of each stratum's files."""

    windows: list[Window]
    files: Counter[Stratum]
    sizes: Counter[Stratum]


def of(files: Sequence[File], curator: Curator) -> Sample:
    """Evenly spaced. A small stratum is one window, and all of it is read."""
    sources = (name for name, _ in itertools.groupby(file.source for file in files))
    are_named = len(set(itertools.islice(sources, 10 * _MAX_NAMED_SOURCES))) <= _MAX_NAMED_SOURCES

    def stratum_of(file: File) -> Stratum:
        name = file.source if are_named else file.share_name or "all inputs"
        return Stratum(name, file.split, file.weight, file.share_name)

    counts, sizes = Counter[Stratum](), Counter[Stratum]()
    for file in files:
        counts[stratum_of(file)] += 1
        sizes[stratum_of(file)] += file.entry.size
    windows: dict[tuple[Stratum, int], Window] = {}
    passed, total = Counter[Stratum](), sizes.total()
    for file in (file for file in files if file.entry.size):
        stratum, size = stratum_of(file), file.entry.size
        count = max(_MIN_WINDOWS, round(_WINDOWS * sizes[stratum] / total))
        stride, start = sizes[stratum] / count, passed[stratum]
        passed[stratum] += size
        if stride <= _WINDOW_BYTES:
            whole = windows.setdefault((stratum, 0), Window(stratum, sizes[stratum]))
            whole.parts.append(Part(file, 0, size))
            continue
        for number in range(int(start / stride), min(int((start + size) / stride) + 1, count)):
            first = int((number + 0.5) * stride - _WINDOW_BYTES / 2) - start  # Within the file.
            if first < size and first + _WINDOW_BYTES > 0:
                window = windows.setdefault((stratum, number), Window(stratum, stride))
                bounds = (max(first, 0), min(first + _WINDOW_BYTES, size))
                if len(window.parts) < _MAX_WINDOW_FILES:
                    window.parts.append(
                        Part(file, *((0, size) if size <= _WINDOW_BYTES else bounds))
                    )
    return Sample(_joined(list(windows.values()), curator), counts, sizes)


def _joined(windows: list[Window], curator: Curator) -> list[Window]:
    """Windows in one stream, row group, batch or member become one, as long, at its start."""

    @functools.lru_cache(maxsize=2)
    def starts_in(file: File) -> list[int] | None:
        return reader.starts_in(file, curator.read_settings(file.overrides))

    found: list[Window] = []
    joined: dict[tuple[str, str, int], Window] = {}
    for window in windows:
        part = max(window.parts, key=lambda part: (not part.is_whole_file, part.size))
        starts = None if part.is_whole_file else starts_in(part.file)
        if starts is None:
            window.parts = [one for one in window.parts if one.is_whole_file or one is part]
            found.append(window)
            continue
        file, start = part.file, starts[max(bisect.bisect_right(starts, part.start) - 1, 0)]
        empty = Window(window.stratum, 0, [Part(file, start, start)], is_cut=True)
        whole = joined.setdefault((file.entry.path, file.split, start), empty)
        whole.stands_for += window.stands_for
        whole.parts = [Part(file, start, whole.parts[0].end + _WINDOW_BYTES)]
    return [*found, *joined.values()]


def read(
    part: Part, is_cut: bool, curator: Curator, funnel: Funnel, meter: Meter
) -> Iterator[Load]:
    """A part's documents, or about as many nearby. `meter.done` gets the bytes that they took."""
    file, settings = part.file, curator.read_settings(part.file.overrides)
    if part.is_whole_file and not is_cut:
        yield from loads.in_loads(reader.items_of(part, settings, funnel.counts, meter))
        meter.done = part.size
        return
    if not is_cut:
        for nearby in _nearby(part):
            found = list(reader.items_of(nearby, settings, funnel.counts, meter))
            meter.done = sum(count.end_byte - count.first_byte for count in meter.line_counts)
            if meter.done > streams.MAX_SEPARATOR_BYTES:
                yield from loads.in_loads(found)
                return
        meter.done, part = 0, Part(file, 0, _WINDOW_BYTES)
    if file_names.is_archive(file.name):  # Its layout would cost a read of it all.
        file = file._replace(chosen=None, has_given_split=True)
    meter.limit = part.size
    rest = Part(file, part.start, file.entry.size)
    yield from loads.in_loads(reader.items_of(rest, settings, funnel.counts, meter))


def _nearby(part: Part) -> Iterator[Part]:
    """The part, and then ever longer ones after it, for where a long document spans it."""
    file_end = part.file.entry.size
    while part.start < file_end and part.size <= _MAX_SEARCHED_BYTES:
        yield part
        part = Part(part.file, part.end, min(part.end + 2 * part.size, file_end))
