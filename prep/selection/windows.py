"""A sample from all across the inputs, for a forecast: windows on their stored bytes."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prep.corpus.funnel import Funnel
from prep.curation.curator import Curator
from prep.sources import file_names, loads, reader
from prep.sources.files import File, Part
from prep.sources.formats.base import SeekingFormat
from prep.sources.loads import Load
from prep.sources.read_state import Meter

_WINDOWS, _WINDOW_BYTES = 128, 64 << 10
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
    """Some files, or a range of one, which stand for so many stored bytes of their stratum."""

    stratum: Stratum
    stands_for: float
    parts: list[Part] = dataclasses.field(default_factory=list)


class Sample(NamedTuple):
    """The windows, and the number and the bytes of each stratum's files."""

    windows: list[Window]
    files: Counter[Stratum]
    sizes: Counter[Stratum]


def of(files: Sequence[File]) -> Sample:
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
    return Sample(_joined(list(windows.values())), counts, sizes)


def _joined(windows: list[Window]) -> list[Window]:
    """A file that can be read only from its start gets one window, as long as all of its own."""
    found: list[Window] = []
    starts: dict[tuple[str, str], Window] = {}
    for window in windows:
        streams = [part for part in window.parts if not (part.is_whole_file or _divides(part.file))]
        if not streams:
            found.append(window)
            continue
        file = streams[0].file
        if (file.entry.path, file.split) not in starts:
            starts[file.entry.path, file.split] = Window(window.stratum, 0, [Part(file, 0, 0)])
        joined = starts[file.entry.path, file.split]
        joined.stands_for += window.stands_for
        joined.parts = [Part(file, 0, min(joined.parts[0].end + _WINDOW_BYTES, file.entry.size))]
    return [*found, *starts.values()]


def _divides(file: File) -> bool:
    is_one_document = (file.documents or file.usual_documents) == "file"
    is_text = not isinstance(file_names.format_of(file.name), SeekingFormat)
    divides = file.entry.has_ranges and file_names.may_divide(file.name, file.input_format)
    return divides and not (is_text and is_one_document)


def read(part: Part, curator: Curator, funnel: Funnel, meter: Meter) -> Iterator[Load]:
    """A part's documents, or about as many nearby. `meter.done` gets the bytes that they took."""
    file, settings = part.file, curator.read_settings(part.file.overrides)
    if part.is_whole_file:
        yield from loads.in_loads(reader.items_of(part, settings, funnel.counts, meter))
        meter.done = part.size
        return
    if file_names.is_archive(file.name):  # Its layout would cost a read of it all.
        file = file._replace(chosen=None, has_given_split=True)
    is_table = isinstance(file_names.format_of(file.name), SeekingFormat)
    if part.start and not is_table:
        found = list(reader.items_of(part, settings, funnel.counts, meter))
        if meter.line_counts:
            yield from loads.in_loads(found)
            meter.done = meter.line_counts[0].end_byte - meter.line_counts[0].first_byte
            return
    for start in (part.start, 0) if is_table else (0,):
        meter.done, meter.limit, is_empty = (
            0,
            _WINDOW_BYTES * max(1, part.size // _WINDOW_BYTES),
            True,
        )
        items = reader.items_of(Part(file, start, file.entry.size), settings, funnel.counts, meter)
        for load in loads.in_loads(_while_within(items, meter) if is_table else items):
            is_empty = False
            yield load
        if not is_empty:
            return


def _while_within(
    items: Iterator[loads.Parsed | loads.Parcel], meter: Meter
) -> Iterator[loads.Parsed | loads.Parcel]:
    for item in items:
        yield item
        if meter.done >= meter.limit:
            return
