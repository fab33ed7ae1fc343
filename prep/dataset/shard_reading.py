"""Reads one shard, in each file format: in order, or any of its records.

No file stays open between two reads, and no lock is held, so threads and forks are safe.
"""

import abc
import bisect
import contextlib
import functools
import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np

from prep import storage
from prep.dataset.manifest import Shard, damaged, replaced
from prep.records import array_record, example_parser, names, record_index, tfrecord
from prep.records.formats import Feature
from prep.records.tfrecord import DamagedRecord
from prep.storage.entry import Entry

Batch = dict[str, Any]  # A column for each feature: an array, or a list of bytes for a string.

_READ_BYTES = 4 << 20
_INDEX_BLOCK_RECORDS = 512
_KEPT_INDEX_BLOCKS = 2048  # 16 MB, for a million records.
_KEPT_FOOTERS = 16


def joined(batches: Sequence[Batch]) -> Batch:
    def column(parts: list[Any]) -> Any:
        return (
            list(itertools.chain(*parts)) if isinstance(parts[0], list) else np.concatenate(parts)
        )

    return {name: column([batch[name] for batch in batches]) for name in batches[0]}


def _part(batch: Batch, start: int, end: int) -> Batch:
    return {name: column[start:end] for name, column in batch.items()}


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
    def batches(self, batch_size: int, skipped: int) -> Iterator[Batch]:
        """Streams the records after so many, at most `batch_size` at a time."""

    @abc.abstractmethod
    def fetch(self, start: int, end: int) -> list[Any]:
        """These records, of which there is at least one, in parts for `decode`."""

    @abc.abstractmethod
    def decode(self, parts: list[Any]) -> Batch:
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


@functools.lru_cache(maxsize=_KEPT_INDEX_BLOCKS)
def _index_block(path: str, shard: Shard, block: int) -> bytes:
    first, end = (min(own * _INDEX_BLOCK_RECORDS, shard.records) for own in (block, block + 1))
    return storage.read(
        path, first * record_index.ENTRY.itemsize, end * record_index.ENTRY.itemsize
    )


class _OfExamples(ShardReader):
    """A file of serialised Examples, which an index locates."""

    _scanned_index: bytes | None = None

    @abc.abstractmethod
    def _located(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        """Each record, after its offset."""

    @abc.abstractmethod
    def _read(self, start: int, end: int) -> bytes:
        """What lies between two such offsets."""

    def _scan(self) -> Iterator[tuple[int, bytes]]:
        with self._opened() as file:
            yield from self._located(io.BufferedReader(file, _READ_BYTES))  # type: ignore[type-var]

    def batches(self, batch_size: int, skipped: int) -> Iterator[Batch]:
        records = (record for _, record in itertools.islice(self._scan(), skipped, None))
        for first in itertools.count(skipped, batch_size):
            batch = list(itertools.islice(records, batch_size))
            if not batch:
                return
            yield self._parse(batch, first)

    def _parse(self, records: list[bytes], first: int) -> Batch:
        """`first` is the number of the first of `records` in the shard."""
        try:
            return example_parser.parse(records, self._features)
        except ValueError:
            if len(records) > 1:  # Parse them one by one, to find the one at fault.
                for number, record in enumerate(records, first):
                    self._parse([record], number)
            fault = "does not have the features of its format"
            raise damaged(f"{self._path}: record {first} {fault}") from None

    def _index(self, start: int, end: int) -> bytes:
        if self._index_path:
            blocks = range(start // _INDEX_BLOCK_RECORDS, (end - 1) // _INDEX_BLOCK_RECORDS + 1)
            index = b"".join([_index_block(self._index_path, self._shard, own) for own in blocks])
            first = blocks[0] * _INDEX_BLOCK_RECORDS
        else:
            index, first = self._scanned_index or self._scan_for_index(), 0
        size = record_index.ENTRY.itemsize
        return index[(start - first) * size : (end - first) * size]

    def _scan_for_index(self) -> bytes:
        if storage.checksum(self._entry()) != self._shard.crc32c:
            raise damaged(f"{self._path} does not match its checksum")
        entries = record_index.entries(self._scan())
        self._scanned_index = record_index.sealed([entries], self._shard.crc32c)
        return self._scanned_index

    def fetch(self, start: int, end: int) -> list[bytes]:
        with self._faults():
            index = self._index(start, end)
            if len(index) != (end - start) * record_index.ENTRY.itemsize:
                raise DamagedRecord(start, "is not in its index")
            entries = np.frombuffer(index, record_index.ENTRY).tolist()
            low, high = entries[0][0], entries[-1][0] + entries[-1][1]
            data = self._read(low, high) if low < high <= self._shard.size else b""
            records = [data[offset - low : offset - low + size] for offset, size, _ in entries]
            for number, (record, entry) in enumerate(zip(records, entries, strict=True), start):
                if not record_index.matches(record, entry[2], self._shard.crc32c):
                    raise DamagedRecord(number, "fails its checksum, or was rebuilt since opening")
        return records

    def decode(self, parts: list[bytes]) -> Batch:
        try:
            return example_parser.parse(parts, self._features)
        except ValueError:
            raise damaged(f"{self._path}: a record lacks the features of its format") from None


class _TfRecord(_OfExamples):
    def _located(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        return tfrecord.with_offsets(tfrecord.read(file))

    def _read(self, start: int, end: int) -> bytes:
        return storage.read(self._path, start, end)


class _ArrayRecord(_OfExamples):
    def _located(self, file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
        return array_record.located(file, self._shard.records)

    def _read(self, start: int, end: int) -> bytes:
        start, end = array_record.in_file(start), array_record.in_file(end)
        return array_record.without_block_headers(storage.read(self._path, start, end), start)


@functools.lru_cache(maxsize=_KEPT_FOOTERS)
def _footer(reader: "_Parquet") -> tuple[Any, list[int]]:
    """Its metadata, and the first record of each row group, and then the number of all."""
    from prep.records import parquet

    with reader._opened() as file:
        metadata = parquet.footer(file)
    sizes = (metadata.row_group(number).num_rows for number in range(metadata.num_row_groups))
    return metadata, list(itertools.accumulate(sizes, initial=0))


class _Parquet(ShardReader):
    def _groups(self, start: int, end: int | None) -> Iterator[Batch]:
        from prep.records import parquet

        try:
            metadata, firsts = _footer(self)
            end = firsts[-1] if end is None else end
            with self._opened() as file:
                first_group = bisect.bisect_right(firsts, start) - 1
                for number in range(first_group, bisect.bisect_left(firsts, end)):
                    group = parquet.row_group(file, metadata, number, self._features)
                    yield _part(group, max(start - firsts[number], 0), end - firsts[number])
        except parquet.FAULTS as error:
            raise damaged(f"{self._path} cannot be read ({error})") from None

    def batches(self, batch_size: int, skipped: int) -> Iterator[Batch]:
        for group in self._groups(skipped, None):
            records = len(next(iter(group.values())))
            for start in range(0, records, batch_size):
                yield _part(group, start, start + batch_size)

    def fetch(self, start: int, end: int) -> list[Batch]:
        return [joined(list(self._groups(start, end)))]  # A copy, which frees the row groups.

    def decode(self, parts: list[Batch]) -> Batch:
        return joined(parts)


READERS: dict[str, type[ShardReader]] = {
    names.TFRECORD: _TfRecord,
    names.ARRAY_RECORD: _ArrayRecord,
    names.PARQUET: _Parquet,
}
