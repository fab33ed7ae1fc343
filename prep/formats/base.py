"""What a file format is: how a shard of it is written, and how it is read.

A reader keeps no file open between two reads, and holds no lock, so threads and forks are safe.
"""

import abc
import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, Any, BinaryIO, NamedTuple

import google_crc32c
import numpy as np

from prep import storage
from prep.corpus.texts import Texts
from prep.formats.column_types import Columns
from prep.formats.examples import example_writer
from prep.formats.record_formats import Feature, RecordFormat
from prep.formats.shard import DamagedRecord, Shard, damaged, replaced
from prep.storage.entry import Entry

RecordColumns = dict[
    str, Any
]  # A column for each feature: an array, or a list of bytes for a string.
DocumentCells = Mapping[str, Texts | list[Any]]  # Some documents: the values of every column.
AddRows = Callable[[DocumentCells], None]


class WrittenFile(NamedTuple):
    """A file's bytes, its checksum, and its index if it needs one."""

    size: int
    crc32c: str
    record_index: bytes | None = None


class Checksummed:
    """A file that sums up what is written to it."""

    closed = False  # Arrow asks.

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._checksum = 0
        self.size = 0

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self.size += len(data)
        self._checksum = google_crc32c.extend(self._checksum, data)

    @property
    def crc32c(self) -> str:
        return f"{self._checksum:08x}"


@contextlib.contextmanager
def checksummed(path: str) -> Iterator[Checksummed]:
    with storage.writing(path) as file:
        yield Checksummed(file)


def concatenate(batches: Sequence[RecordColumns]) -> RecordColumns:
    def column(parts: list[Any]) -> Any:
        return (
            list(itertools.chain(*parts)) if isinstance(parts[0], list) else np.concatenate(parts)
        )

    return {name: column([batch[name] for batch in batches]) for name in batches[0]}


class ShardReader(abc.ABC):
    """Each method raises a `DataError` that names the shard, and the record if it can.

    Args:
      entry: The shard's file, as it was when the dataset was opened.
      shard: As the manifest lists it.
      features: Of its records.
      index_path: None if it has no index.
    """

    def __init__(
        self, entry: Entry, shard: Shard, features: Mapping[str, Feature], index_path: str | None
    ) -> None:
        self._path = entry.path
        self._checked_entry = entry
        self._shard = shard
        self._features = features
        self._index_path = index_path

    @abc.abstractmethod
    def batches(self, batch_size: int, skipped: int) -> Iterator[RecordColumns]:
        """Streams the records after so many, at most `batch_size` at a time."""

    @abc.abstractmethod
    def fetch(self, start: int, end: int) -> list[Any]:
        """These records, of which there is at least one, in parts for `decode`."""

    @abc.abstractmethod
    def decode(self, parts: list[Any]) -> RecordColumns:
        """Parts may be from any shards of the dataset. It costs less for many at once."""

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise damaged(f"{self._path} or its index is missing") from None
        except DamagedRecord as error:
            raise damaged(f"{self._path}: {error}") from None

    def _entry(self) -> Entry:
        """The file, if it is still the shard. One that was touched since is read to find out."""
        entry = storage.stat(self._path)
        if entry is None:
            raise damaged(f"{self._path} is missing")
        if entry != self._checked_entry and storage.checksum(entry) != self._shard.crc32c:
            raise replaced(self._path)
        self._checked_entry = entry
        return entry

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        """What is read from this file is the shard's, even if that is replaced meanwhile."""
        is_remote = storage.is_remote(self._path)  # There, each read names the generation.
        with self._faults(), storage.open_file(self._checked_entry) as file:
            if not is_remote:
                self._entry()
            yield file


class ShardFormat:
    """A file format. It defines `write` if it holds rows, and `write_documents` if documents."""

    reader: type[ShardReader]

    def encode(self, columns: Mapping[str, Any], record_format: RecordFormat) -> Any:
        """A batch as `write` takes it, from one as `example_writer` does. Threads may share it."""
        return example_writer.serialise(columns, record_format.features)

    def write(self, path: str, batches: Iterable[Any], record_format: RecordFormat) -> WrittenFile:
        """The file appears only once it is whole."""
        raise NotImplementedError

    def write_documents(
        self, file: Checksummed, columns: Columns
    ) -> contextlib.AbstractContextManager[AddRows]:
        raise NotImplementedError
