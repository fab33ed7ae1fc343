"""A dry run's sample: short byte ranges, or windows, spread evenly over the stored inputs."""

import bisect
import dataclasses
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prep import storage
from prep.counts import Counts
from prep.engine.clean.recipe import Recipe
from prep.inputs import file_names
from prep.inputs.files import File, Part
from prep.inputs.read import reader, work_items
from prep.inputs.read.read_state import SampleMeter
from prep.inputs.read.streams import byte_streams
from prep.inputs.read.work_items import WorkItem
from prep.iterables import batched

_WINDOWS, _WINDOW_BYTES = 128, 64 << 10
_MAX_DOCUMENT_BYTES = 32 << 20  # Only a part of a longer document is read.
_MAX_MOVED_WINDOWS = 8  # Of each stratum. Each reads a long document whole.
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
    """A few small files, or a byte range of a large one.

    Attributes:
      stratum: The files that it is drawn from.
      stands_for: How many stored bytes of those files it represents.
      parts: What is read.
      is_cut: Whether its one part is only the start of a stream, a row group, a batch or a member.
    """

    stratum: Stratum
    stands_for: float
    parts: list[Part] = dataclasses.field(default_factory=list)
    is_cut: bool = False

    @property
    def is_one_sided(self) -> bool:
        """Whether it is just the start of a stretch that several windows should have covered."""
        return self.is_cut and _WINDOW_BYTES < self.parts[0].size < self.stands_for


class WindowSample(NamedTuple):
    """The windows, and for each stratum the number of its files and their stored bytes."""

    windows: list[Window]
    files: Counter[Stratum]
    sizes: Counter[Stratum]


def place_windows(files: Sequence[File], recipe: Recipe) -> WindowSample:
    """Spaces windows evenly over each stratum. A small stratum is one window, read whole."""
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
    return WindowSample(_move_to_record_starts(list(windows.values()), recipe), counts, sizes)


def _move_to_record_starts(windows: list[Window], recipe: Recipe) -> list[Window]:
    """Moves each window back to where reading can start, and joins windows that then coincide."""
    unmoved = [window for window in windows if _main_part(window).is_whole_file]
    partial = (window for window in windows if not _main_part(window).is_whole_file)
    moved: dict[tuple[str, str, int], Window] = {}
    for file, group in itertools.groupby(partial, lambda window: _main_part(window).file):
        with storage.open_file(file.entry) as stored:
            divisions = reader.split_points(file, stored, recipe.read_settings(file.overrides))
            is_cut, start, searched = isinstance(divisions, list), 0, 0
            for window in group:
                part = _main_part(window)
                if isinstance(divisions, list):
                    start = divisions[max(bisect.bisect_right(divisions, part.start) - 1, 0)]
                elif not part.start or byte_streams.find(stored, divisions, part.start, part.end):
                    window.parts = [
                        kept for kept in window.parts if kept.is_whole_file or kept is part
                    ]
                    unmoved.append(window)
                    continue
                else:  # It lies within a long document.
                    searched = max(searched, part.start - _MAX_DOCUMENT_BYTES)
                    start = byte_streams.find_last(stored, divisions, searched, part.end) or start
                    searched = part.start
                empty = Window(window.stratum, 0, [Part(file, start, start)], is_cut)
                joined = moved.setdefault((file.entry.path, file.split, start), empty)
                joined.stands_for += window.stands_for
                end = min(joined.parts[0].end + _WINDOW_BYTES, file.entry.size)
                joined.parts = [Part(file, start, end)]
    long_documents = [window for window in moved.values() if not window.is_cut]
    stream_starts = [window for window in moved.values() if window.is_cut]
    return [*unmoved, *stream_starts, *_thin_out(long_documents)]


def _main_part(window: Window) -> Part:
    """Returns a window's largest byte range, or its largest file if it has only whole files."""
    return max(window.parts, key=lambda part: (not part.is_whole_file, part.size))


def _thin_out(windows: list[Window]) -> Iterator[Window]:
    """Keeps a few windows of each stratum, which then stand for their neighbours too."""
    by_stratum = defaultdict(list)
    for window in windows:
        by_stratum[window.stratum].append(window)
    for stratum_windows in by_stratum.values():
        for group in batched(stratum_windows, math.ceil(len(stratum_windows) / _MAX_MOVED_WINDOWS)):
            stands_for = sum(window.stands_for for window in group)
            yield dataclasses.replace(group[len(group) // 2], stands_for=stands_for)


def read_part(
    part: Part, is_cut: bool, recipe: Recipe, counts: Counts
) -> tuple[list[WorkItem], SampleMeter]:
    """Reads a part of a window. The meter's `done` is the stored bytes that its documents took."""
    file, settings = part.file, recipe.read_settings(part.file.overrides)
    if not is_cut:
        meter = SampleMeter() if part.is_whole_file else SampleMeter(limit=_MAX_DOCUMENT_BYTES)
        items = list(work_items.as_work_items(reader.read_items(part, settings, counts, meter)))
        ranges = (count.end_byte - count.first_byte for count in meter.line_counts)
        meter.done = part.size if part.is_whole_file else sum(ranges)
        return items, meter
    if file_names.is_archive(file.name):
        file = file.without_archive_layout()
    rest, limit = Part(file, part.start, file.entry.size), part.size
    while True:  # Until it holds a whole record.
        meter, dropped = SampleMeter(limit=limit), Counts()
        items = list(work_items.as_work_items(reader.read_items(rest, settings, dropped, meter)))
        limit *= 4
        if items or dropped.dropped or not meter.is_cut or limit > _MAX_DOCUMENT_BYTES:
            counts += dropped
            return items, meter
