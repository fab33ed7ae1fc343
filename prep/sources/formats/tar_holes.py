"""Sparse files in a tar archive, of which only the stretches between the holes are stored."""

from collections.abc import Mapping
from typing import IO, NamedTuple

from prep.sources import streams
from prep.sources.read_state import Damage

_BLOCK_BYTES = 512
_MAX_DIGITS = 20
_MAX_STRETCHES = 100_000
_UNREADABLE = "its list of holes cannot be read; make the archive without --sparse"


class Holes(NamedTuple):
    """The whole file's size, and the start and the size of each stretch in turn.

    With no `numbers`, they come first in the stored data.
    """

    size: int
    numbers: list[int] | None


def of_pax(fields: Mapping[bytes, bytes]) -> Holes | None:
    """None unless an extended header says that its file is sparse."""
    size = fields.get(b"GNU.sparse.realsize") or fields.get(b"GNU.sparse.size")
    if size is None:
        return None
    listed = fields.get(b"GNU.sparse.map", b"").split(b",")
    if fields.get(b"GNU.sparse.major") == b"1" and size.isdigit():
        return Holes(int(size), None)
    if not all(map(bytes.isdigit, [size, *listed])):
        raise Damage(f"a member is sparse, and {_UNREADABLE}")
    return Holes(int(size), list(map(int, listed)))


def filled(stored: streams.Blocks, holes: Holes) -> streams.Blocks:
    """The file as it was, with zeros in its holes."""
    return streams.blocks(streams.as_file(_stretches(streams.as_file(stored), holes)))


def _stretches(stored: IO[bytes], holes: Holes) -> streams.Blocks:
    numbers = _leading_numbers(stored) if holes.numbers is None else holes.numbers
    position = 0
    for start, size in [*zip(numbers[::2], numbers[1::2], strict=False), (holes.size, 0)]:
        while position < start + size:
            end = start if position < start else start + size
            count = min(end - position, streams.FIRST_BLOCK_BYTES)
            block = bytes(count) if position < start else stored.read(count)
            if len(block) < count:
                raise Damage(_UNREADABLE)
            position += count
            yield block


def _leading_numbers(stored: IO[bytes]) -> list[int]:
    """The count of stretches and then their numbers, a line each, padded to a whole block."""
    lines = [stored.readline(_MAX_DIGITS)]
    if lines[0].strip().isdigit() and int(lines[0]) <= _MAX_STRETCHES:
        lines += [stored.readline(_MAX_DIGITS) for _ in range(2 * int(lines[0]))]
    if len(lines) == 1 or not all(line.strip().isdigit() for line in lines):
        raise Damage(_UNREADABLE)
    stored.read(-sum(map(len, lines)) % _BLOCK_BYTES)
    return list(map(int, lines[1:]))
