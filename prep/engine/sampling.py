"""Draws a bounded sample from across the training text, and trains a vocabulary on it."""

import json
from collections.abc import Iterator, Sequence

from prep import storage
from prep.counts import Counts
from prep.engine import documents, mixing
from prep.engine.job import Job
from prep.errors import DataError
from prep.records import names as layout
from prep.runners.task import Receipt
from prep.runners.workspace import Workspace
from prep.sources.units import Unit
from prep.tokenizers import training

SAMPLE_BYTES = 20_000_000
_MOST_UNITS = 256


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = start + training.LONGEST_LINE
        space = text.rfind(" ", start + 1, end) if end < len(text) else -1
        end = space if space > 0 else end
        yield text[start:end]
        start = end


def _draw(job: Job, unit: Unit, rate: float) -> Receipt:
    lines: list[tuple[float, str]] = []
    counts, seen = Counts(), 0
    for document in documents.read(job, unit, counts):
        for line in _lines(document.text) if document.split == "train" else ():
            seen += 1
            place = f"{unit.index} {seen}".encode()
            order, rounding = documents.chances(place, job.config.random_seed)
            # Copies get places far apart: a long repeat slows the trainer's suffix array.
            copies = range(int(rate * document.weight + rounding))
            lines += [((order * (1 + 997 * copy)) % 1, line) for copy in copies]
    storage.write(f"{job.work}/sample-{unit.index}.lines", json.dumps(lines).encode())
    return counts.to_dict()


def _train(job: Job, indices: list[int], path: str) -> Receipt:
    paths = [f"{job.work}/sample-{index}.lines" for index in indices]
    drawn = sorted(line for data in map(storage.read, paths) for line in json.loads(data))
    storage.write(path, training.train([line for _, line in drawn], job.config.vocab_size))
    return {}


def _spread(units: Sequence[Unit]) -> list[Unit]:
    """Evenly spaced units, and the first of each source, if the sources are few."""
    firsts = {part.file.group: unit.index for unit in reversed(units) for part in unit.parts}
    wanted = {len(units) * n // _MOST_UNITS for n in range(_MOST_UNITS)}
    wanted |= set(firsts.values()) if len(firsts) <= _MOST_UNITS else set()
    return [units[index] for index in sorted(wanted)]


def train_vocabulary(job: Job, units: Sequence[Unit], workspace: Workspace) -> tuple[bytes, Counts]:
    """The model, and the counts from reading the units that were sampled."""
    chosen = _spread(units)
    sizes = mixing.sizes(job, chosen, workspace)
    total = sum(size * job.balance.get(group, 1) for group, size in sizes.items())
    if not total:
        raise DataError(
            "The input holds no training text to learn a vocabulary from. Check the input and "
            "--text_field, or pass --test_fraction 0 if it is only a few documents."
        )
    rate = min(1, SAMPLE_BYTES / total)
    draws = [workspace.task(f"sample-{u.index}", _draw, job, u, rate, size=u.size) for u in chosen]
    counts = Counts()
    for _, receipt in workspace.complete("Sampling", draws):
        counts += Counts.from_dict(receipt)
    workspace.runner.close()  # The trainer and the other workers take turns at the memory.
    path = f"{job.work}/trained-{layout.SENTENCEPIECE}"
    train = workspace.task("train", _train, job, [unit.index for unit in chosen], path)
    list(workspace.complete("Training a vocabulary", [train], unit=" model"))
    workspace.runner.close()
    return storage.read(path), counts
