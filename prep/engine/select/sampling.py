"""Draws a bounded sample from across the training text, and trains a vocabulary on it."""

import array
import dataclasses
import itertools
import json
import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from prep.corpus import digests
from prep.corpus.funnel import Funnel
from prep.corpus.normalise import NormaliseSettings
from prep.corpus.store.tables import PassResult
from prep.counts import Counts
from prep.engine.clean.stored import CorpusUnit
from prep.engine.select import budget, mixing
from prep.engine.select.splits import Selector, assigned_batches
from prep.errors import DataError
from prep.formats import names
from prep.iterables import batched
from prep.runners.passes import Passes
from prep.runners.task import Result
from prep.serialise import from_plain
from prep.storage import scratch
from prep.storage.scratch import ScratchFile
from prep.tokenizers import training

SAMPLE_BYTES = 20_000_000

_MODEL = f"trained-{names.SENTENCEPIECE}"
_MAX_SAMPLED_UNITS = 256
_MAX_SAMPLED_HUB_UNITS = 16
_LINES_AT_ONCE = 256
# Puts a line's copies far apart: a long repeat slows the trainer's suffix array.
_COPY_STRIDE = 997


def train_vocabulary(
    selector: Selector,
    shares: Mapping[str, float],
    size: int | None,
    units: Sequence[CorpusUnit],
    passes: Passes,
) -> tuple[bytes, Counts]:
    """Trains a vocabulary on a sample. Returns the model's file, and the counts of the reading.

    Args:
      selector: Gives the documents. Its weights apply to the sample.
      shares: The sources' shares, if any, which also apply to the sample.
      size: The option `vocab_size`.
      units: All the units of the job.
      passes: Runs the tasks.
    """
    if shares:
        weights = budget.share_weights(mixing.measure_text(selector, units, passes).shares, shares)
        selector = dataclasses.replace(selector, share_weights=weights)
    sampled, rate, characters_per_byte = _plan_sample(selector, units, passes)
    _, notes = passes.over_units(
        "sample", "Sampling", _draw_lines, sampled, selector, rate, characters_per_byte
    )
    counts, workspace = Counts(), passes.workspace
    for note in notes:
        counts += from_plain(Counts, note["counts"])
    samples = [
        ScratchFile(f"{workspace.folder}/{name}", checksum)
        for name, checksum in (note["sample"] for note in notes)
    ]

    workspace.runner.close()  # The trainer and the other workers take turns at the memory.
    keeps_lines = "\n" in NormaliseSettings(selector.substitute_newline).newline
    path, made_from = f"{workspace.folder}/{_MODEL}", [sample.checksum for sample in samples]
    train = workspace.task("train", _train, samples, size, keeps_lines, path, made_from=made_from)
    ((_, result),) = workspace.complete("Training a vocabulary", [train], unit=" model")
    workspace.runner.close()
    return ScratchFile(path, result["files"][_MODEL]).read(), counts


def _plan_sample(
    selector: Selector, units: Sequence[CorpusUnit], passes: Passes
) -> tuple[list[CorpusUnit], float, float]:
    """Returns the units to read, the rate for lines, and the characters to read per stored byte.

    A large dataset on the Hub is slow to read, so only the starts of a few units are used.
    """
    on_hub = (unit for unit in units if unit.unit.files[0].entry.path.startswith("hf://"))
    if sum(unit.size for unit in on_hub) > SAMPLE_BYTES and not selector.share_weights:
        sampled = evenly_spaced_units(units, _MAX_SAMPLED_HUB_UNITS)
        size = sum(unit.size for unit in sampled)
        weighted = sum(part.size * part.file.weight for unit in sampled for part in unit.unit.parts)
        return sampled, size / weighted, SAMPLE_BYTES / size
    sampled = evenly_spaced_units(units, _MAX_SAMPLED_UNITS)
    groups, shares = mixing.measure_text(selector, sampled, passes)
    sizes, weights = (
        (shares, selector.share_weights)
        if selector.share_weights
        else (groups, selector.group_weights)
    )
    total = sum(size * weights.get(name, 1) for name, size in sizes.items())
    return sampled, min(1, SAMPLE_BYTES / total) if total else 1, math.inf


def evenly_spaced_units(units: Sequence[CorpusUnit], count: int) -> list[CorpusUnit]:
    """Returns `count` evenly spaced units, and also each group's first, if the groups are few."""
    wanted = {len(units) * number // count for number in range(count)}
    return [units[index] for index in sorted(wanted | _first_unit_of_each_group(units))]


def _first_unit_of_each_group(units: Sequence[CorpusUnit]) -> set[int]:
    first_units: dict[str, int] = {}
    for place, unit in enumerate(units):
        for file in unit.unit.files:
            first_units.setdefault(file.group, place)
        if len(first_units) > _MAX_SAMPLED_UNITS:
            return set()
    return set(first_units.values())


def _draw_lines(
    stem: str, unit: CorpusUnit, selector: Selector, rate: float, characters_per_byte: float
) -> PassResult:
    """Draws lines from a unit, and saves each with its random position in the whole sample."""
    funnel = Funnel()
    drawn_places: list[float] = []
    drawn_lines: list[str] = []
    keys = (f"{unit.index} {number}" for number in itertools.count(1))
    for lines in batched(
        _training_lines(selector, unit, characters_per_byte, funnel), _LINES_AT_ONCE
    ):
        hashes = digests.digest_texts(
            list(itertools.islice(keys, len(lines))), selector.recipe.random_seed
        )
        places, roundings = (draws.tolist() for draws in digests.draws(hashes))
        for (line, weight), place, rounding in zip(lines, places, roundings, strict=True):
            for copy in range(int(rate * weight + rounding)):
                drawn_places.append((place * (1 + _COPY_STRIDE * copy)) % 1)
                drawn_lines.append(line)
    sample = scratch.write(f"{stem}.lines", json.dumps([drawn_places, drawn_lines]).encode())
    saved = os.path.basename(sample.path), sample.checksum
    return (), {"counts": funnel.to_plain()["counts"], "sample": saved, "files": dict([saved])}


def _training_lines(
    selector: Selector, unit: CorpusUnit, characters_per_byte: float, funnel: Funnel
) -> Iterator[tuple[str, float]]:
    """Yields the training lines at the start of each file, with their weights.

    It takes `characters_per_byte` characters for each stored byte of the file.
    """
    room: dict[str, float] = defaultdict(float)
    for part in unit.unit.parts:
        room[part.file.name] += characters_per_byte * part.size
    for batch in assigned_batches(selector, unit, funnel):
        for document, split, weight, _ in batch:
            lines = (line for chunk in document.chunks() for line in cut_for_trainer(chunk))
            for line in lines if split == "train" else ():
                if room[document.file.name] <= 0:
                    break
                room[document.file.name] -= len(line)
                yield line, weight
        if room[unit.unit.files[-1].name] <= 0:
            return


def cut_for_trainer(text: str) -> Iterator[str]:
    """Cuts a text into lines short enough for the trainer, before a space where there is one."""
    start = 0
    while len(text) - start > training.MAX_LINE_CHARACTERS:
        limit = start + training.MAX_LINE_CHARACTERS
        space = text.rfind(" ", start + 1, limit)
        end = limit if space < 0 else space
        yield text[start:end]
        start = end
    yield text[start:]


def _in_drawn_order(samples: list[ScratchFile]) -> list[str]:
    """Returns the lines of all the samples, sorted by their random positions."""
    places = array.array("d")  # Not a list, since there can be millions.
    lines: list[str] = []
    for sample in samples:
        sample_places, sample_lines = json.loads(sample.read())
        places.extend(sample_places)
        lines += sample_lines
    return [lines[index] for index in np.argsort(places, kind="stable")]


def _train(samples: list[ScratchFile], size: int | None, keeps_lines: bool, path: str) -> Result:
    lines = _in_drawn_order(samples)
    if not lines:
        raise DataError(
            "The input holds no training text to learn a vocabulary from. Check the input and "
            "--text_field, or pass --test_fraction 0 if it is only a few documents."
        )
    trained = training.train(lines, size, keeps_lines or any("\n" in line for line in lines))
    model = scratch.write(path, trained)
    return {"files": {_MODEL: model.checksum}}
