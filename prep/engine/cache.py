"""`cache_dir`: where the stored corpus lies, and the checksums of local inputs that were seen."""

import array
import contextlib
import hashlib
import os
import time

import numpy as np

from prep import storage
from prep.config import Config
from prep.errors import UsageError
from prep.runners.keys import product_key
from prep.storage.entry import Entry, crc32c_of

FOLDER = ".prep-cache"  # Hidden, so that it is never an input.

_CHECKSUMS = "checksums"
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
    """Spares the read of a local file whose path, size and times are as they were.

    Args:
      folder: The cache; None to remember nothing.
    """

    def __init__(self, folder: str | None) -> None:
        self._path = folder and f"{folder}/{_CHECKSUMS}"
        self._known = self._saved()
        self._keys = np.ascontiguousarray(self._known[:, 0])
        self._new = array.array("Q")

    def of(self, entry: Entry) -> str:
        """Threads may call it at once."""
        if entry.checksum or not self._path:
            return storage.checksum(entry)
        key = int.from_bytes(hashlib.blake2b(ascii(entry).encode(), digest_size=8).digest())
        place = int(self._keys.searchsorted(np.uint64(key)))
        if place < len(self._keys) and int(self._keys[place]) == key:
            return f"{int(self._known[place, 1]):08x}"
        is_settled = _is_settled(entry)
        checksum = storage.checksum(entry)
        if is_settled and storage.stat(entry.path) == entry:
            self._new.extend((key, int(checksum, 16)))
        return checksum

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


def _is_settled(entry: Entry) -> bool:
    changed = os.stat(entry.path).st_ctime_ns
    return time.time_ns() - changed > (_FINE_TICK_NS if changed % _SECOND_NS else _COARSE_TICK_NS)
