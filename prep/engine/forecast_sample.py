"""A dry run's sample, once the steps have run on it."""

import dataclasses
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from prep import storage
from prep.corpus.funnel import Funnel
from prep.curation.curator import Curator
from prep.selection import windows
from prep.selection.splits import Assigned, AssignedBatch, Selector, assigned_in
from prep.selection.windows import Stratum, Window
from prep.sources import listed_files
from prep.sources.files import File

_SAMPLED_FILES = 32  # Of each long list.


@dataclasses.dataclass
class Seen:
    """One window after the steps. Its figures times `scale` are those of what it stands for.

    `seconds` are those of the steps. Reading is not timed, since most of that is finding the place.
    """

    stratum: Stratum
    batches: list[AssignedBatch]
    funnel: Funnel
    formats: set[str]
    size: float
    scale: float
    seconds: float


def sample_windows(files: Sequence[File], curator: Curator) -> windows.Sample:
    """Windows across the inputs. Of a long list, a few files are probed and stand for the rest."""

    def list_of(file: File) -> tuple[str, str, str]:
        return file.group, file.source, file.split

    lengths = Counter(list_of(file) for file in files if file.entry.is_estimate)
    if not lengths:
        return windows.of(files, curator)
    known, picked, passed = [], [], Counter[tuple[str, str, str]]()
    for file in files:
        if not file.entry.is_estimate:
            known.append(file)
            continue
        key = list_of(file)
        if passed[key] * _SAMPLED_FILES % lengths[key] < _SAMPLED_FILES:  # Evenly spaced.
            picked.append(file)
        passed[key] += 1
    picked = list(storage.parallel_map(listed_files.probed, picked))
    sample = windows.of(known, curator)
    for key, length in lengths.items():
        some = [file for file in picked if list_of(file) == key]
        of_list, factor = windows.of(some, curator), length / len(some)
        for window in of_list.windows:
            window.stands_for *= factor
        sample.windows.extend(of_list.windows)
        for stratum, size in of_list.sizes.items():
            sample.files[stratum] += round(factor * of_list.files[stratum])
            sample.sizes[stratum] += round(factor * size)
    return sample


def look(window: Window, selector: Selector, is_first: bool) -> Seen:
    funnel, size, seconds = Funnel(), 0.0, 0.0
    batches: list[AssignedBatch] = []
    formats: set[str] = set()
    for part in window.parts:
        loads, meter = windows.read(part, window.is_cut, selector.curator, funnel.counts)
        for load in loads:
            if is_first:  # The steps load their models, which must not be scaled up.
                list(assigned_in(load, selector, Funnel()))
                is_first = False
            started = time.perf_counter()
            batches += assigned_in(load, selector, funnel)
            seconds += time.perf_counter() - started
        size += meter.done
        formats |= meter.formats
    scale = window.stands_for / size if size else 0
    return Seen(window.stratum, batches, funnel, formats, size, scale, seconds)


def documents_in(seen: Sequence[Seen]) -> Iterator[tuple[Assigned, float]]:
    """Each with the number that it stands for."""
    return ((assigned, one.scale) for one in seen for batch in one.batches for assigned in batch)
