"""Divides files into work units, by their names and sizes alone.

Rows never cross units, so the division shapes the output. It must therefore not depend on the
workers, the memory or the runner.
"""

import dataclasses
from collections.abc import Iterator, Sequence

from prep.sources import kinds
from prep.sources.model import File, Part

SMALLEST_UNIT = 4 << 20
LARGEST_UNIT = 64 << 20
_UNITS_WANTED = 256
_COST_OF_A_FILE = 256  # Bytes. Keeps a unit of tiny files from holding millions of them.


@dataclasses.dataclass(frozen=True, slots=True)
class Unit:
    index: int
    parts: tuple[Part, ...]

    @property
    def size(self) -> int:
        return sum(part.end - part.start for part in self.parts)


def plan(files: Sequence[File]) -> list[Unit]:
    """Large files are divided evenly, and small neighbours are grouped so that rows stay full."""
    total = sum(file.entry.size for file in files)
    target = min(max(total // _UNITS_WANTED, SMALLEST_UNIT), LARGEST_UNIT)
    groups: list[list[Part]] = []
    room = 0
    for part in (part for file in files for part in _parts(file, target)):
        cost = part.end - part.start + _COST_OF_A_FILE
        if cost > room:
            groups.append([])
            room = target
        groups[-1].append(part)
        room -= cost
    return [Unit(index, tuple(parts)) for index, parts in enumerate(groups)]


def _parts(file: File, target: int) -> Iterator[Part]:
    size = file.entry.size
    count = -(-size // target) if kinds.may_divide(file.name) else min(size, 1)
    for index in range(count):
        yield Part(file, size * index // count, size * (index + 1) // count)
