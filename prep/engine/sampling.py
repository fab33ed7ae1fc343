"""Draws a bounded sample from across the training text, and trains a vocabulary on it."""

import itertools
import json
import math
from collections.abc import Iterator, Sequence

from prep.counts import Counts
from prep.engine import documents, mixing, shuffle
from prep.engine.job import Job
from prep.errors import DataError
from prep.records import names
from prep.runners import scratch
from prep.runners.scratch import ScratchFile
from prep.runners.task import Result
from prep.runners.workspace import Workspace
from prep.sources.units import Unit
from prep.tokenizers import training
from prep.transforms.assign import uniform_hashes

SAMPLE_BYTES = 20_000_000

_MODEL = f"trained-{names.SENTENCEPIECE}"
_MAX_SAMPLED_UNITS = 256
_MAX_SAMPLED_HUB_UNITS = 16
_LINES_AT_ONCE = 256
# Puts a line's copies far apart: a long repeat slows the trainer's suffix array.
_COPY_STRIDE = 997


def train_vocabulary(
    job: Job, size: int | None, units: Sequence[Unit], workspace: Workspace
) -> tuple[bytes, Counts]:
    """The model, and the counts from reading the units that were sampled.

    Args:
      job: Its weights apply to the sample.
      size: `vocab_size`.
      units: All of the job's.
      workspace: Runs the tasks.
    """
    sampled, rate, share = _plan(job, units, workspace)
    made_from = [rate, job.made_from]
    draws = [
        workspace.task(
            f"sample-{unit.index}",
            _draw,
            *(job, unit, rate, share),
            size=unit.size,
            made_from=made_from,
        )
        for unit in sampled
    ]
    counts = Counts()
    checksums: dict[str, str] = {}
    for _, result in workspace.complete("Sampling", draws):
        counts += Counts.from_dict(result["counts"])
        checksums |= result["files"]

    workspace.runner.close()  # The trainer and the other workers take turns at the memory.
    samples = [ScratchFile(f"{job.work}/{name}", own) for name, own in sorted(checksums.items())]
    train = workspace.task("train", _train, samples, size, job, made_from=checksums)
    ((_, result),) = workspace.complete("Training a vocabulary", [train], unit=" model")
    workspace.runner.close()
    return ScratchFile(f"{job.work}/{_MODEL}", result["files"][_MODEL]).read(), counts


def _plan(job: Job, units: Sequence[Unit], workspace: Workspace) -> tuple[list[Unit], float, float]:
    """The units to read, the rate for their lines, and the characters to read for a stored byte.

    To read a large dataset of the Hub twice more would be slow, so there a few starts must do.
    """
    on_hub = (unit for unit in units if unit.files[0].entry.path.startswith("hf://"))
    if sum(unit.size for unit in on_hub) > SAMPLE_BYTES:
        sampled = spread(units, _MAX_SAMPLED_HUB_UNITS)
        size = sum(unit.size for unit in sampled)
        weighted = sum(part.size * part.file.weight for unit in sampled for part in unit.parts)
        return sampled, size / weighted, SAMPLE_BYTES / size
    sampled = spread(units, _MAX_SAMPLED_UNITS)
    sizes = mixing.group_sizes(job, sampled, workspace)
    total = sum(own * job.assign.group_weights.get(group, 1) for group, own in sizes.items())
    return sampled, min(1, SAMPLE_BYTES / total) if total else 1, math.inf


def spread(units: Sequence[Unit], count: int) -> list[Unit]:
    """Evenly spaced units, and the first of each group, if the groups are few."""
    wanted = {len(units) * step // count for step in range(count)}
    return [units[index] for index in sorted(wanted | _first_unit_of_each_group(units))]


def _first_unit_of_each_group(units: Sequence[Unit]) -> set[int]:
    first_units: dict[str, int] = {}
    for unit in units:
        for part in unit.parts:
            first_units.setdefault(part.file.group, unit.index)
        if len(first_units) > _MAX_SAMPLED_UNITS:
            return set()
    return set(first_units.values())


def _draw(job: Job, unit: Unit, rate: float, share: float) -> Result:
    """Saves the lines that are drawn, each with its random place in the whole sample."""
    counts = Counts()
    drawn: list[tuple[float, str]] = []
    keys = (f"{unit.index} {number}".encode() for number in itertools.count(1))
    for lines in shuffle.batches(_training_lines(job, unit, share, counts), _LINES_AT_ONCE):
        hashes = uniform_hashes(itertools.islice(keys, len(lines)), job.random_seed)
        for (line, weight), place, rounding in zip(lines, *hashes, strict=True):
            for copy in range(int(rate * weight + rounding)):
                drawn.append(((place * (1 + _COPY_STRIDE * copy)) % 1, line))
    name = f"sample-{unit.index}.lines"
    sample = scratch.write(f"{job.work}/{name}", json.dumps(drawn).encode())
    return {"counts": counts.to_dict(), "files": {name: sample.checksum}}


def _training_lines(
    job: Job, unit: Unit, share: float, counts: Counts
) -> Iterator[tuple[str, float]]:
    """From the start of each file: `share` characters for each stored byte."""
    room: dict[str, float] = {part.file.name: share * part.size for part in unit.parts}
    for batch in documents.assigned_batches(job, unit, counts):
        for document, split, weight, _ in batch:
            lines = (line for chunk in document.chunks() for line in _lines(chunk))
            for line in lines if split == "train" else ():
                if room[document.file.name] <= 0:
                    break
                room[document.file.name] -= len(line)
                yield line, weight
        if room[unit.files[-1].name] <= 0:
            return


def _lines(text: str) -> Iterator[str]:
    """Stretches that the trainer takes, cut before a space where there is one."""
    start = 0
    while len(text) - start > training.MAX_LINE_CHARACTERS:
        limit = start + training.MAX_LINE_CHARACTERS
        space = text.rfind(" ", start + 1, limit)
        end = limit if space < 0 else space
        yield text[start:end]
        start = end
    yield text[start:]


def _train(samples: list[ScratchFile], size: int | None, job: Job) -> Result:
    drawn = sorted(pair for sample in samples for pair in json.loads(sample.read()))
    if not drawn:
        raise DataError(
            "The input holds no training text to learn a vocabulary from. Check the input and "
            "--text_field, or pass --test_fraction 0 if it is only a few documents."
        )
    lines = [line for _, line in drawn]
    # Who keeps lines wants their indentation too.
    keeps_spaces = "\n" in job.normalise.newline or any("\n" in line for line in lines)
    trained = training.train(lines, size, keeps_spaces)
    model = scratch.write(f"{job.work}/{_MODEL}", trained)
    return {"files": {_MODEL: model.checksum}}
