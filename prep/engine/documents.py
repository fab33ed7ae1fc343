"""A unit's documents, made ready to tokenise: cleaned, given a split, and weighted."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from prep.counts import Counts
from prep.engine.job import Job
from prep.sources import reader
from prep.sources.model import Meter
from prep.sources.units import Unit

_RANGE = 1 << 64


class Prepared(NamedTuple):
    text: str
    size: int  # In UTF-8 bytes.
    continued: bool
    split: str
    group: str
    weight: float
    copies: int  # The weight, rounded up or down by chance.


def chances(data: bytes, seed: int) -> tuple[float, float]:
    """Two numbers in [0, 1) that depend on the text and the seed alone."""
    digest = hashlib.sha256(seed.to_bytes(8))
    digest.update(data)
    first, second = divmod(int.from_bytes(digest.digest()[:16]), _RANGE)
    return first / _RANGE, second / _RANGE


def read(job: Job, unit: Unit, counts: Counts) -> Iterator[Prepared]:
    """The first piece of a long document decides for all of it."""
    config = job.config
    for part in unit.parts:
        file, last = part.file, None
        for text, language, continued in reader.read(part, config, counts, Meter()):
            if not continued:
                text, last = text.lstrip(), None
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace("\r", "\n")
            text = text.rstrip().replace("\n", config.substitute_newline or "\n")
            if not (data := text.encode()):
                continue
            if last:
                last = last._replace(text=text, size=len(data), continued=True)
            else:
                held_out, rounding = chances(data, config.random_seed)
                split = "test" if file.hold_out and held_out < config.test_fraction else file.split
                group = language or file.group
                weight = file.weight * job.balance.get(group, 1) if split == "train" else 1
                last = Prepared(
                    text, len(data), False, split, group, weight, int(weight + rounding)
                )
            yield last
