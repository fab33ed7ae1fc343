"""Gathers an archive's small files of text, so that other processes can read them."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from prep.corpus.batches import BATCH_CHARACTERS
from prep.inputs import file_names
from prep.inputs.layouts.selection import Placement
from prep.inputs.read.formats.base import Items, Member
from prep.inputs.read.read_state import Damage
from prep.inputs.read.streams import byte_streams, compression
from prep.inputs.read.work_items import Parsed, UnparsedRecords

_BYTES_PER_MEMBER = 256  # So that a group of empty files is bounded too.


class SmallMember(NamedTuple):
    """A member of an archive that has been read into memory."""

    name: str
    data: bytes
    place: Placement | None

    @property
    def size(self) -> int:
        return len(self.data) + _BYTES_PER_MEMBER


def in_groups(items: Items) -> Iterator[list[SmallMember] | Parsed | UnparsedRecords | Member]:
    """Yields the items in order, with each run of small members gathered into lists."""
    group: list[SmallMember] = []
    size = 0
    try:
        for item in items:
            loaded = _load_if_small(item) if isinstance(item, Member) else item
            if isinstance(loaded, SmallMember):
                group.append(loaded)
                size += loaded.size
                if size < BATCH_CHARACTERS:
                    continue
            if group:
                yield group
                group, size = [], 0
            if not isinstance(loaded, SmallMember):
                yield loaded
    except Damage:
        yield from filter(None, [group])
        raise
    yield from filter(None, [group])


def _load_if_small(member: Member) -> SmallMember | Member:
    """Reads a member into memory if it is small text, or else returns it unconsumed.

    What could unpack to any size is not small. All archives and binary tables have zero bytes.
    """
    if file_names.is_hidden(member.name):
        return member
    head, stream = byte_streams.look_ahead(member.stream, byte_streams.FIRST_BLOCK_BYTES)
    if len(head) == byte_streams.FIRST_BLOCK_BYTES or b"\0" in head or compression.codec_of(head):
        return member._replace(stream=stream)
    try:
        return SmallMember(member.name, b"".join(stream), member.place)
    except Damage as damage:
        return member._replace(
            stream=itertools.chain(filter(None, [head]), byte_streams.failing(damage))
        )
