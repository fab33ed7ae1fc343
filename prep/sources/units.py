"""Divides files into work units, by their names and sizes alone.

Rows never cross units, so the division shapes the output. It must therefore not depend on the
workers, the memory or the runner.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from prep.sources import file_names
from prep.sources.files import File, Part

MIN_UNIT_BYTES = 4 << 20
MAX_UNIT_BYTES = 64 << 20

_UNITS_WANTED = 256
_BYTES_PER_PART = 256  # Keeps a unit of tiny files from holding millions of them.


@dataclasses.dataclass(frozen=True, slots=True)
class Unit:
    """What one task reads."""

    index: int
    parts: tuple[Part, ...]

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def plan(files: Sequence[File], unit_bytes: int | None = None) -> list[Unit]:
    """Large files are divided evenly, and small neighbours are grouped so that rows stay full.

    Args:
      files: In their order.
      unit_bytes: The size to aim for. By default it follows from the files' total.
    """
    if unit_bytes is None:
        total = sum(file.entry.size for file in files)
        unit_bytes = min(max(total // _UNITS_WANTED, MIN_UNIT_BYTES), MAX_UNIT_BYTES)
    groups: list[list[Part]] = []
    room = 0
    for file in files:
        for part in _parts(file, unit_bytes):
            cost = part.size + _BYTES_PER_PART
            if cost > room:
                groups.append([])
                room = unit_bytes
            groups[-1].append(part)
            room -= cost
    return [Unit(index, tuple(parts)) for index, parts in enumerate(groups)]


def _parts(file: File, unit_bytes: int) -> Iterator[Part]:
    """None for an empty file."""
    size = file.entry.size
    count = math.ceil(size / unit_bytes)
    if not file_names.may_divide(file.name):
        count = min(count, 1)
    for index in range(count):
        yield Part(file, size * index // count, size * (index + 1) // count)
