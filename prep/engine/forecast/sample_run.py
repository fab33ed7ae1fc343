"""Draws a dry run's sample, and runs the steps on it."""

import dataclasses
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from prep import storage
from prep.corpus.assigned import Assigned, AssignedBatch
from prep.corpus.funnel import Funnel
from prep.engine.clean.recipe import Recipe
from prep.engine.forecast import windows
from prep.engine.forecast.windows import Stratum, Window, WindowSample
from prep.engine.select.splits import Selector, assign_work_item
from prep.inputs.files import File
from prep.inputs.find import listed_files

_SAMPLED_FILES = 32  # Of each long list.


@dataclasses.dataclass
class CleanedWindow:
    """One window of the sample, after the steps have run on it.

    Attributes:
      stratum: The files that it was drawn from.
      batches: The documents that the steps kept.
      funnel: What was read, and what each step removed.
      formats: How its files were read, in words.
      size: The stored bytes that were read.
      scale: The factor that scales its figures up to all the input that it represents.
      seconds: The time that the steps took. Reading is not timed, since most of that is seeking.
    """

    stratum: Stratum
    batches: list[AssignedBatch]
    funnel: Funnel
    formats: set[str]
    size: float
    scale: float
    seconds: float


def sample_windows(files: Sequence[File], recipe: Recipe) -> WindowSample:
    """Places windows across the inputs. Of a long list, a few probed files stand for the rest."""

    def list_key(file: File) -> tuple[str, str, str]:
        return file.group, file.source, file.split

    lengths = Counter(list_key(file) for file in files if file.entry.is_estimate)
    if not lengths:
        return windows.place_windows(files, recipe)
    known, picked, passed = [], [], Counter[tuple[str, str, str]]()
    for file in files:
        if not file.entry.is_estimate:
            known.append(file)
            continue
        key = list_key(file)
        if passed[key] * _SAMPLED_FILES % lengths[key] < _SAMPLED_FILES:  # Evenly spaced.
            picked.append(file)
        passed[key] += 1
    picked = list(storage.parallel_map(listed_files.probe_file, picked))
    sample = windows.place_windows(known, recipe)
    for key, length in lengths.items():
        list_files = [file for file in picked if list_key(file) == key]
        list_sample, factor = windows.place_windows(list_files, recipe), length / len(list_files)
        for window in list_sample.windows:
            window.stands_for *= factor
        sample.windows.extend(list_sample.windows)
        for stratum, size in list_sample.sizes.items():
            sample.files[stratum] += round(factor * list_sample.files[stratum])
            sample.sizes[stratum] += round(factor * size)
    return sample


def clean_window(window: Window, selector: Selector, is_first: bool) -> CleanedWindow:
    """Reads a window, and runs the steps on it. With `is_first`, it warms the steps up first."""
    funnel, size, seconds = Funnel(), 0.0, 0.0
    batches: list[AssignedBatch] = []
    formats: set[str] = set()
    for part in window.parts:
        work_items, meter = windows.read_part(part, window.is_cut, selector.recipe, funnel.counts)
        for work_item in work_items:
            if is_first:  # The steps load their models, which must not be scaled up.
                list(assign_work_item(work_item, selector, Funnel()))
                is_first = False
            started = time.perf_counter()
            batches += assign_work_item(work_item, selector, funnel)
            seconds += time.perf_counter() - started
        size += meter.done
        formats |= meter.formats
    scale = window.stands_for / size if size else 0
    return CleanedWindow(window.stratum, batches, funnel, formats, size, scale, seconds)


def scaled_documents(sample: Sequence[CleanedWindow]) -> Iterator[tuple[Assigned, float]]:
    """Yields each document of the sample, with the number of documents that it stands for."""
    for window in sample:
        for batch in window.batches:
            for assigned in batch:
                yield assigned, window.scale
