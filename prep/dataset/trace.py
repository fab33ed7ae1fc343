"""The trace: which documents are in each record, and examples of those that were dropped.

Beside each shard lies a gzip file with a line of JSON for each record: the ids of its documents.
One more file has the examples, what the report draws, and the lines before each part of a text file
that was divided.
"""

import contextlib
import functools
import gzip
import io
import itertools
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from prep import storage
from prep.corpus.document import DocumentId
from prep.corpus.funnel import Example, Examples, LineCount
from prep.corpus.profile.stored_profile import StoredProfile
from prep.dataset.reader import DatasetReader
from prep.formats import names
from prep.formats.shard import Shard
from prep.serialise import from_plain, to_plain

_COMPRESSION_LEVEL = 1
_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_PROFILE = "profile"


def line_of(json_ids: Iterable[bytes]) -> bytes:
    return b"[%b]\n" % b",".join(json_ids)


def line_for_each(json_ids: list[bytes]) -> bytes:
    """Returns the lines of records that are one document each."""
    return b"[%b]\n" % b"]\n[".join(json_ids)


def documents_of(line: bytes) -> list[DocumentId]:
    return [DocumentId(*values) for values in json.loads(line)]


@contextlib.contextmanager
def writing(write: Callable[[bytes], None]) -> Iterator[Callable[[bytes], None]]:
    """Gives a function that takes the lines of one shard, and compresses them for `write`."""
    compressor = zlib.compressobj(_COMPRESSION_LEVEL, wbits=_GZIP_WINDOW)
    yield lambda lines: write(compressor.compress(lines))
    write(compressor.flush())


def index_of(
    line_counts: Iterable[LineCount],
    examples: Examples,
    tallies: dict[str, dict[str, int]],
    profile: StoredProfile | None,
) -> bytes:
    """The file that goes with the whole dataset."""
    saved = {
        "lines_before": lines_before_parts(line_counts),
        "examples": to_plain(examples),
        **tallies,
    }
    if profile:
        saved[_PROFILE] = to_plain(profile)
    return json.dumps(saved, sort_keys=True).encode() + b"\n"


def lines_before_parts(line_counts: Iterable[LineCount]) -> dict[str, dict[int, int]]:
    """For each file that was divided, by each part's first byte."""
    lines_before: dict[str, dict[int, int]] = {}
    for file, first_byte, end_byte, line_ends in sorted(line_counts):
        own = lines_before.setdefault(file, {0: 0})
        if first_byte in own:  # Unless damage ended the part before it.
            own[end_byte] = own[first_byte] + line_ends
    return lines_before


class DropExample(NamedTuple):
    """An example, and the document that was kept in its stead."""

    example: Example
    survivor: Example | None


class Trace:
    """A dataset's trace. One that was published, or built by an early release, has none."""

    def __init__(self, dataset: DatasetReader) -> None:
        self._dataset = dataset
        self._files = {file.name: file for file in dataset.present(dataset.manifest.traces)}

    @property
    def exists(self) -> bool:
        return names.TRACE_INDEX in self._files

    def _read(self, name: str) -> bytes:
        self._dataset.require_whole([self._files[name]], deep=True)
        return storage.read(f"{self._dataset.folder}/{name}")

    @functools.cached_property
    def _index(self) -> Any:
        return json.loads(self._read(names.TRACE_INDEX))

    def lines(self, shard: Shard) -> Iterator[bytes]:
        """One for each of its records, for `places`. With no trace, they name no document."""
        name = names.trace_name(shard.name)
        if not self.exists or name not in self._files:
            return itertools.repeat(line_of([]))
        return iter(gzip.GzipFile(fileobj=io.BytesIO(self._read(name))))

    def places(self, line: bytes) -> list[str]:
        return list(map(self.place, documents_of(line)))

    def place(self, document: DocumentId) -> str:
        """'a.tar/b.jsonl, line 12 (https://example.org)'."""
        lines_before = self._index["lines_before"].get(document.file, {"0": 0})
        return document.place(lines_before.get(str(document.first_byte)))

    def profile(self, name: str) -> dict[str, int]:
        """`lengths` or `languages`, as in `Counts`. Earlier releases stored neither."""
        return self._index.get(name, {}) if self.exists else {}

    def field_profile(self) -> StoredProfile | None:
        """None if the build had no step, or was by an earlier release."""
        saved = self._index.get(_PROFILE) if self.exists else None
        return from_plain(StoredProfile, saved) if saved else None

    def dropped(self) -> dict[str, list[DropExample]]:
        """By reason."""
        examples = from_plain(Examples, self._index["examples"])
        survivors: dict[int | None, Example] = dict(examples.survivors.items())
        return {
            reason: [DropExample(example, survivors.get(example.survivor)) for example in own]
            for reason, own in examples.by_reason.items()
        }
