"""What a listing says of a file, and the checksum that files are compared by."""

import dataclasses

import google_crc32c


@dataclasses.dataclass(frozen=True, slots=True)
class Entry:
    path: str
    size: int
    checksum: str | None = None  # Known without a read in a bucket and on the Hub.
    modified: int = 0  # Of a local file, in nanoseconds.


def crc32c(local_path: str) -> str:
    """The checksum that Cloud Storage keeps, in hexadecimal."""
    value = 0
    with open(local_path, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            value = google_crc32c.extend(value, block)
    return f"{value:08x}"
