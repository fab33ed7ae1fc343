"""Keeps two writers out of one folder, and marks the folder as holding unfinished work of ours.

On disk the claim is a file lock, which ends with its process. In a bucket it is a lease: an object
that names its holder, is renewed while the holder runs, and lapses soon after it stops.
"""

import contextlib
import errno
import fcntl
import json
import os
import socket
import threading
import time
import uuid
from typing import Any

import psutil

from prep import storage
from prep.display import printable
from prep.errors import DataError, PrepError
from prep.records import names as layout
from prep.storage import gcs

LEASE_SECONDS = 120


class Claim:
    """Taking it also proves that the folder can be written."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._path = f"{folder}/{layout.CLAIM}"
        self._descriptor: int | None = None
        self._holder = {"host": socket.gethostname(), "pid": os.getpid(), "id": uuid.uuid4().hex}
        self._released = threading.Event()
        self._renewing = threading.Lock()
        self.inherited = False  # Whether an earlier writer left its work unfinished.
        if storage.is_remote(folder) or not self._lock():
            self._lease()

    def _busy(self, detail: str) -> DataError:
        return DataError(
            f"Another build is writing to {self._folder}{detail}. Wait, or use another --out."
        )

    def _lock(self) -> bool:
        """False on a file system without locks."""
        os.makedirs(self._folder, exist_ok=True)
        self.inherited = os.path.exists(self._path)
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(descriptor).st_nlink == 0:  # Its holder finished as we opened it.
                raise BlockingIOError
        except BlockingIOError:
            os.close(descriptor)
            raise self._busy("") from None
        except OSError as error:
            os.close(descriptor)
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
            return False
        self._descriptor = descriptor
        return True

    def _current(self) -> dict[str, Any] | None:
        try:
            return json.loads(storage.read(self._path))
        except FileNotFoundError:
            return None
        except ValueError:
            return {}

    def _text(self) -> bytes:
        return json.dumps({**self._holder, "until": time.time() + LEASE_SECONDS}).encode()

    def _lease(self) -> None:
        other = self._current()
        if other and (left := other["until"] - time.time()) > 0 and self._may_be_alive(other):
            raise self._busy(
                f" from {printable(other['host'])}; if that has stopped, its claim lapses in "
                f"{left:.0f} s"
            )
        if storage.is_remote(self._folder):
            self.inherited = other is not None
            with contextlib.suppress(FileExistsError):  # The check below says who won.
                gcs.write(self._path, self._text(), exclusive=other is None)
        else:
            storage.write(self._path, self._text())
        self.check()
        threading.Thread(target=self._renew, daemon=True).start()

    def _may_be_alive(self, other: dict[str, Any]) -> bool:
        if other["host"] != self._holder["host"]:
            return True
        try:
            return psutil.Process(other["pid"]).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def _is_ours(self) -> bool:
        return (
            self._descriptor is not None or (self._current() or {}).get("id") == self._holder["id"]
        )

    def _renew(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 4):
            with self._renewing, contextlib.suppress(PrepError, OSError):
                if not self._released.is_set() and self._is_ours():
                    storage.write(self._path, self._text())

    def check(self) -> None:
        """Raises if another writer has taken the folder over."""
        if not self._is_ours():
            raise self._busy(", and has taken it over")

    def release(self, unfinished: bool) -> None:
        """With `unfinished`, the mark stays and only the lock goes."""
        self._released.set()
        if self._descriptor is not None:
            storage.remove([] if unfinished else [self._path])
            os.close(self._descriptor)
        elif not unfinished:
            with self._renewing:
                storage.remove([self._path])
        else:  # The service may be what failed, and a lease lapses by itself: do not wait long.
            leaving = threading.Thread(target=self._leave, daemon=True)
            leaving.start()
            leaving.join(2)

    def _leave(self) -> None:
        with self._renewing, contextlib.suppress(PrepError, OSError):
            if self._is_ours():
                storage.write(self._path, b"{}")
