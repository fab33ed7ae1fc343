"""A file of a dataset as its manifest lists it, and the errors for a file that does not match."""

import dataclasses
from typing import Annotated

import google_crc32c
import msgspec

from prep.errors import DataError

MAX_COUNT = (1 << 62) - 1  # The limit on any figure in a manifest.
Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_COUNT)]


class DamagedRecord(Exception):
    """A record cannot be read. `index` counts from 0."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(f"record {index} {cause}")


def damaged(fault: str) -> DataError:
    """Returns the error for a dataset that is not as it was built."""
    return DataError(
        f"{fault}. Restore it from a copy, or build the dataset again with --overwrite."
    )


def replaced(path: str) -> DataError:
    """Returns the error for a reader whose dataset is no longer the one that it opened."""
    return DataError(
        f"{path} was replaced or damaged after it was opened, and its rows would be mixed with "
        "other ones. Start the reader afresh, and build new datasets into new folders."
    )


@dataclasses.dataclass(frozen=True)
class Shard:
    """A file of records: its name, its number of records, its bytes, and their checksum."""

    name: str
    records: Count
    size: Count
    crc32c: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{8}$")]

    @staticmethod
    def from_bytes(name: str, data: bytes) -> "Shard":
        """Describes a file that holds no records, such as an index or a vocabulary."""
        return Shard(name, 0, len(data), f"{google_crc32c.value(data):08x}")
