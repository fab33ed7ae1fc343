"""Divides files into work units, by their names and sizes alone.

Rows never cross units, so the division shapes the output. It must therefore not depend on the
workers, the memory or the runner.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence

from prep.inputs import file_names
from prep.inputs.files import File, Part

MIN_UNIT_BYTES = 4 << 20
MAX_UNIT_BYTES = 64 << 20

_UNITS_WANTED = 256
_PARTS_WANTED = 64  # Of one file.
_BYTES_PER_PART = 256  # Keeps a unit of tiny files from holding millions of them.


@dataclasses.dataclass(frozen=True, slots=True)
class Unit:
    """What one task reads: `files`, from byte `start` of the first to byte `end` of the last."""

    index: int
    files: Sequence[File]
    start: int
    end: int
    size: int
    first_file: int = 0  # The index of the first of `files` among all input files.
    part_bytes: int | None = None

    @property
    def parts(self) -> Iterator[Part]:
        return (part for _, part in self.numbered_parts)

    @property
    def numbered_parts(self) -> Iterator[tuple[int, Part]]:
        """Yields (the file's index among all input files, part) for each part."""
        for file_index, file in enumerate(self.files):
            start = self.start if file_index == 0 else 0
            end = self.end if file_index == len(self.files) - 1 else file.entry.size
            for part in _parts(file, self.part_bytes):
                if start <= part.start < end:
                    yield self.first_file + file_index, part


def plan_units(files: Sequence[File], unit_bytes: int | None = None) -> list[Unit]:
    """Returns the work units that cover these files.

    Large files are divided evenly, and small neighbours are grouped so that rows stay full.

    Args:
      files: The input files, in order.
      unit_bytes: The size to aim for, of parts too. By default it follows from the files' total.
    """
    part_bytes = unit_bytes
    if unit_bytes is None:
        total = sum(file.entry.size for file in files)
        unit_bytes = min(max(total // _UNITS_WANTED, MIN_UNIT_BYTES), MAX_UNIT_BYTES)
    units: list[Unit] = []
    room = first_file = start = size = 0  # Of the latest unit.
    for file_index, file in enumerate(files):
        for part in _parts(file, part_bytes):
            cost = part.size + _BYTES_PER_PART
            if cost > room:
                room, first_file, start, size = unit_bytes, file_index, part.start, 0
            else:
                units.pop()  # It is appended again below, extended by this part.
            room -= cost
            size += part.size
            units.append(
                Unit(
                    len(units),
                    files[first_file : file_index + 1],
                    start,
                    part.end,
                    size,
                    first_file,
                    part_bytes,
                )
            )
    return units


def whole_file_unit(file: File) -> Unit:
    """Returns a unit of one whole file, in the same parts that any plan gives it."""
    return Unit(0, [file], 0, file.entry.size, file.entry.size)


def max_count(files: int, size: int) -> int:
    """Returns an upper bound on the number of units for so many files and bytes.

    The bound holds because any two neighbouring units would overfill one.
    """
    parts = files + size // MIN_UNIT_BYTES
    return 2 * (size + _BYTES_PER_PART * parts) // MIN_UNIT_BYTES + 1


def _parts(file: File, part_bytes: int | None) -> Iterator[Part]:
    """Yields the parts of a file. An empty file has none.

    They depend on no other file, so adding an input invalidates no finished work.
    """
    size = file.entry.size
    part_bytes = part_bytes or min(max(size // _PARTS_WANTED, MIN_UNIT_BYTES), MAX_UNIT_BYTES)
    count = math.ceil(size / part_bytes)
    if count > 1 and not (
        file.entry.has_ranges and file_names.may_divide(file.name, file.input_format)
    ):
        count = 1
    for index in range(count):
        yield Part(file, size * index // count, size * (index + 1) // count)
