"""`cache_dir`: where the stored corpus lies, and the checksums of local inputs that were seen."""

import array
import contextlib
import hashlib
import os
import time
from collections.abc import Iterable, Iterator

import numpy as np

from prep import storage
from prep.config import Config
from prep.errors import UsageError
from prep.inputs.files import File
from prep.iterables import batched
from prep.runners import checksums
from prep.runners.keys import product_key
from prep.runners.task import Runner
from prep.storage.entry import Entry, crc32c_of

FOLDER = ".prep-cache"  # Hidden, so that it is never an input.

_CHECKSUMS = "checksums"
_FILES_AT_ONCE = 4096
_SEAL_BYTES = 8
# A file that was written within one tick of its disk's clock could change and keep its times.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_SECOND_NS = 1_000_000_000


def folder_of(config: Config) -> str | None:
    """The part of `cache_dir` that this release's code fills. No other file there is touched."""
    if config.cache_dir is None:
        return None
    root = storage.absolute(os.fspath(config.cache_dir))
    if storage.is_hub_or_tfds(root) or os.path.isfile(root):
        raise UsageError(f"--cache_dir {root}: name a folder, on disk or in a bucket.")
    return f"{root}/{FOLDER}/{product_key()}"


class Checksums:
    """Tells inputs by their content. It spares the read of a local file that is as it was.

    Args:
      folder: The cache; None to remember nothing.
      runner: On a cluster, it does the reading.
    """

    def __init__(self, folder: str | None, runner: Runner) -> None:
        self._path, self._runner = folder and f"{folder}/{_CHECKSUMS}", runner
        self._known = self._saved()
        self._keys = np.ascontiguousarray(self._known[:, 0])
        self._new = array.array("Q")

    def for_files(self, files: Iterable[File]) -> Iterator[tuple[File, str]]:
        """Each with its checksum, or with a version that its service gives in place of one."""
        for some in batched(files, _FILES_AT_ONCE):
            started, known = time.time_ns(), list(map(self._without_reading, some))
            unknown = [file.entry for file, found in zip(some, known, strict=True) if not found]
            read = checksums.file_checksums(self._runner, unknown)
            for file, checksum in zip(some, known, strict=True):
                if not checksum:
                    checksum = next(read)
                    self._note(file.entry, checksum, started)
                yield file, checksum

    def _without_reading(self, file: File) -> str | None:
        entry = file.entry
        if storage.is_remote(entry.path):  # Our own documents are held to their true checksums.
            return entry.checksum if file.holds_our_documents else storage.content_id(entry)
        if not self._path:
            return None
        key = _key_of(entry)
        place = int(self._keys.searchsorted(np.uint64(key)))
        is_known = place < len(self._keys) and int(self._keys[place]) == key
        return f"{int(self._known[place, 1]):08x}" if is_known else None

    def _note(self, entry: Entry, checksum: str, read_since_ns: int) -> None:
        """Takes the checksum of a local file, whose reading began at that time or later."""
        is_kept = self._path and not storage.is_remote(entry.path)
        if is_kept and _was_settled(entry, read_since_ns) and storage.stat(entry.path) == entry:
            self._new.extend((_key_of(entry), int(checksum, 16)))

    def save(self) -> None:
        """Two builds that save at once may lose each other's entries, which costs only a read."""
        if self._path and self._new:
            new = np.frombuffer(self._new, np.uint64).reshape(-1, 2)
            data = np.unique(np.concatenate([self._saved(), new]), axis=0).tobytes()
            storage.write(self._path, crc32c_of(data).encode() + data)

    def _saved(self) -> np.ndarray:
        """Sorted rows (key, checksum); none if the file is missing or damaged."""
        saved = b""
        with contextlib.suppress(FileNotFoundError):
            saved = storage.read(self._path) if self._path else b""
        seal, data = saved[:_SEAL_BYTES], saved[_SEAL_BYTES:]
        is_whole = seal == crc32c_of(data).encode()
        return np.frombuffer(data if is_whole else b"", np.uint64).reshape(-1, 2)


def _key_of(entry: Entry) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(entry).encode(), digest_size=8).digest())


def _was_settled(entry: Entry, time_ns: int) -> bool:
    changed = os.stat(entry.path).st_ctime_ns
    return time_ns - changed > (_FINE_TICK_NS if changed % _SECOND_NS else _COARSE_TICK_NS)
