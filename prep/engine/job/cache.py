"""`cache_dir`: the folder of the stored corpus, and the remembered checksums of local inputs."""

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
_CRC_BYTES = 8
# A file that was written within one tick of its disk's clock could change and keep its times.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
_SECOND_NS = 1_000_000_000


def cache_folder(config: Config) -> str | None:
    """Returns the subfolder of `cache_dir` for this version of the code, or None with no cache.

    No other file in `cache_dir` is touched.
    """
    if config.cache_dir is None:
        return None
    root = storage.absolute(os.fspath(config.cache_dir))
    if storage.is_hub_or_tfds(root) or os.path.isfile(root):
        raise UsageError(f"--cache_dir {root}: name a folder, on disk or in a bucket.")
    return f"{root}/{FOLDER}/{product_key()}"


class Checksums:
    """Finds the checksums of input files. It skips reading a local file that has not changed.

    Args:
      folder: The cache's folder; None to remember nothing.
      runner: The runner whose workers read the files, if it is a cluster.
    """

    def __init__(self, folder: str | None, runner: Runner) -> None:
        self._path, self._runner = folder and f"{folder}/{_CHECKSUMS}", runner
        self._known = self._load()
        self._keys = np.ascontiguousarray(self._known[:, 0])
        self._new = array.array("Q")

    def for_files(self, files: Iterable[File]) -> Iterator[tuple[File, str]]:
        """Yields each file with its checksum, or with the version that its service reports."""
        for batch in batched(files, _FILES_AT_ONCE):
            started, known = time.time_ns(), list(map(self._known_checksum, batch))
            unknown = [
                file.entry for file, checksum in zip(batch, known, strict=True) if not checksum
            ]
            computed = checksums.file_checksums(self._runner, unknown)
            for file, checksum in zip(batch, known, strict=True):
                if not checksum:
                    checksum = next(computed)
                    self._remember(file.entry, checksum, started)
                yield file, checksum

    def _known_checksum(self, file: File) -> str | None:
        """Returns a file's checksum or version if that is known without a read, or else None."""
        entry = file.entry
        if storage.is_remote(entry.path):  # An export is checked against its true checksums.
            return entry.checksum if file.holds_our_documents else storage.content_id(entry)
        if not self._path:
            return None
        key = _entry_key(entry)
        place = int(self._keys.searchsorted(np.uint64(key)))
        is_known = place < len(self._keys) and int(self._keys[place]) == key
        return f"{int(self._known[place, 1]):08x}" if is_known else None

    def _remember(self, entry: Entry, checksum: str, read_since_ns: int) -> None:
        """Remembers a local file's checksum, unless the file may have changed during the read."""
        is_kept = self._path and not storage.is_remote(entry.path)
        if is_kept and _was_settled(entry, read_since_ns) and storage.stat(entry.path) == entry:
            self._new.extend((_entry_key(entry), int(checksum, 16)))

    def save(self) -> None:
        """Writes the new checksums to the cache.

        Two builds that save at once may lose each other's entries, which costs only a read.
        """
        if self._path and self._new:
            new = np.frombuffer(self._new, np.uint64).reshape(-1, 2)
            data = np.unique(np.concatenate([self._load(), new]), axis=0).tobytes()
            storage.write(self._path, crc32c_of(data).encode() + data)

    def _load(self) -> np.ndarray:
        """Returns the saved rows (key, checksum), sorted. A missing or damaged file has none."""
        saved = b""
        with contextlib.suppress(FileNotFoundError):
            saved = storage.read(self._path) if self._path else b""
        crc, data = saved[:_CRC_BYTES], saved[_CRC_BYTES:]
        is_whole = crc == crc32c_of(data).encode()
        return np.frombuffer(data if is_whole else b"", np.uint64).reshape(-1, 2)


def _entry_key(entry: Entry) -> int:
    return int.from_bytes(hashlib.blake2b(ascii(entry).encode(), digest_size=8).digest())


def _was_settled(entry: Entry, time_ns: int) -> bool:
    """Returns whether the file last changed more than a clock tick before `time_ns`."""
    changed = os.stat(entry.path).st_ctime_ns
    return time_ns - changed > (_FINE_TICK_NS if changed % _SECOND_NS else _COARSE_TICK_NS)
