"""Keeps two writers out of one folder, and marks the folder as holding unfinished work of ours.

On disk it is a file lock, which ends with its process. In a bucket, or on a file system without
locks, it is a lease: a file that names its holder, is renewed while the holder runs, and lapses
soon after it stops. Either way its file lists the names that writers have taken in the folder.
"""

import contextlib
import errno
import fcntl
import json
import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Iterable
from typing import Any

import psutil

from prep import storage
from prep.display import printable
from prep.errors import DataError, PrepError, writing_to
from prep.formats import names, ownership

_LEASE_SECONDS = 120
_RENEWALS_PER_LEASE = 4  # So that a few may fail.
_RELEASE_WAIT_SECONDS = 2
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
_REWRITE_ATTEMPTS = 3

# The ids of leases that this process gave up. Their files may not say so, if the service was down.
_given_up: set[object] = set()

log = logging.getLogger("prep")


class Lock:
    """Takes a folder's lock, which also proves that the folder can be written.

    Args:
      folder: The folder to lock. It is made if it is missing.
      lease_seconds: How long a lease outlasts its last renewal.

    Attributes:
      inherited: Whether an earlier writer left its work unfinished.

    Raises:
      DataError: Another writer holds it.
    """

    def __init__(self, folder: str, lease_seconds: float = _LEASE_SECONDS) -> None:
        self.inherited = False
        self._folder = folder
        self._path = f"{folder}/{names.LOCK}"
        self._descriptor: int | None = None
        self._lease_seconds = lease_seconds
        self._holder = {"host": socket.gethostname(), "pid": os.getpid(), "id": uuid.uuid4().hex}
        self._files: list[str] = []
        self._released = threading.Event()
        self._writing_lease = threading.Lock()
        if storage.is_remote(folder) or not self._try_file_lock():
            try:
                self._take_lease()
            except BaseException:
                _given_up.add(self._holder["id"])
                raise

    def check(self) -> None:
        """Raises if another writer has taken the folder over."""
        if not self._is_ours():
            raise self._busy(", and has taken it over")

    def list_files(self, file_names: Iterable[str]) -> None:
        """Records in the lock's file that these names are ours, so that this outlasts a kill."""
        self._files = sorted(file_names)
        if self._descriptor is None:
            with self._writing_lease:
                self._rewrite(self._new_lease())
            return
        # The lock is on this very file, so it cannot be replaced. A line is added instead.
        with writing_to(self._path):
            with open(self._descriptor, "ab", closefd=False) as file:
                file.write(b"\n" + json.dumps({"files": self._files}).encode())
            os.fsync(self._descriptor)

    def release(self, unfinished: bool) -> None:
        """Releases the lock. With `unfinished`, its file stays, as a mark for the next writer."""
        self._released.set()
        _given_up.add(self._holder["id"])
        if self._descriptor is not None:
            if not unfinished:
                storage.remove([self._path])
            os.close(self._descriptor)
        elif unfinished:
            # The service may be what failed, and a lease lapses by itself: do not wait long.
            thread = threading.Thread(target=self._end_lease, daemon=True)
            thread.start()
            thread.join(_RELEASE_WAIT_SECONDS)
        else:
            with self._writing_lease:
                if self._is_ours():
                    storage.remove([self._path])

    def _busy(self, detail: str = "") -> DataError:
        return DataError(
            f"Another build is writing to {self._folder}{detail}. Wait, or use another --out."
        )

    def _try_file_lock(self) -> bool:
        """Takes the file lock. Returns False on a file system without locks."""
        os.makedirs(self._folder, exist_ok=True)
        self.inherited = os.path.exists(self._path)
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(descriptor).st_nlink == 0:  # Its holder finished as we opened it.
                raise BlockingIOError
        except BlockingIOError:
            os.close(descriptor)
            raise self._busy() from None
        except OSError as error:
            os.close(descriptor)
            if error.errno not in _NO_LOCKS:
                raise
            return False
        self._descriptor = descriptor
        return True

    def _take_lease(self) -> None:
        entry = storage.stat(self._path)  # Before the read, so that any later change shows.
        other = self._stored_lease()
        if other:
            seconds_left = other["until"] - time.time()
            if seconds_left > 0 and self._may_be_alive(other):
                raise self._busy(
                    f" from {printable(other['host'])}; if that has stopped, its lock lapses in "
                    f"{seconds_left:.0f} s"
                )
        if storage.is_remote(self._folder):
            self.inherited = other is not None
        self._files = sorted(ownership.listed_in_lock(self._folder))
        try:
            if entry:
                storage.replace(entry, self._new_lease())
            else:
                storage.create(self._path, self._new_lease())
        except FileExistsError:  # Unless nothing has changed, what follows says who won.
            if storage.stat(self._path) == entry:
                raise self._unwritable_error() from None
        self._rewrite(self._new_lease())  # Which also proves that files may be replaced.
        threading.Thread(target=self._renew_until_released, daemon=True).start()

    def _rewrite(self, lease: bytes) -> None:
        """Replaces the lease's file. Raises if another writer has taken it, or the write fails."""
        for _ in range(_REWRITE_ATTEMPTS):
            entry = storage.stat(self._path)
            self.check()
            # A write of ours whose answer was lost may have changed the file.
            with contextlib.suppress(FileExistsError):
                if entry:
                    storage.replace(entry, lease)
                    return
            if self._stored_bytes() == lease:
                return
        self.check()
        raise self._unwritable_error()

    def _unwritable_error(self) -> DataError:
        return DataError(
            f"{self._path} could not be written: the server refuses a conditional write, though "
            "no other build has changed the file. Check the server and any proxy on the way, or "
            "build on a disk and copy the dataset with another tool."
        )

    def _stored_bytes(self) -> bytes | None:
        try:
            return storage.read(self._path)
        except FileNotFoundError:
            return None

    def _stored_lease(self) -> dict[str, Any] | None:
        """Returns the stored lease: None if there is no file, and {} if it names no holder."""
        if (stored := self._stored_bytes()) is None:
            return None
        with contextlib.suppress(*ownership.MALFORMED):
            lease = json.loads(stored)
            if lease.keys() >= {"until", *self._holder}:
                return lease
        return {}

    def _new_lease(self) -> bytes:
        until = time.time() + self._lease_seconds
        return json.dumps({**self._holder, "until": until, "files": self._files}).encode()

    def _may_be_alive(self, holder: dict[str, Any]) -> bool:
        if holder["id"] in _given_up:
            return False
        if holder["host"] != self._holder["host"]:
            return True
        try:
            return psutil.Process(holder["pid"]).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    def _is_ours(self) -> bool:
        if self._descriptor is not None:
            return True
        lease = self._stored_lease() or {}
        return lease.get("id") == self._holder["id"]

    def _renew_until_released(self) -> None:
        """Renews the lease at intervals until the lock is released.

        A failure does not stop the build, which checks its lease again before it commits.
        """
        has_warned = False
        while not self._released.wait(self._lease_seconds / _RENEWALS_PER_LEASE):
            try:
                with self._writing_lease:
                    if not self._released.is_set():
                        self._rewrite(self._new_lease())
                has_warned = False
            except (PrepError, OSError) as error:
                if not (has_warned or self._released.is_set()):
                    log.warning("The lock on %s could not be renewed. %s", self._folder, error)
                has_warned = True

    def _end_lease(self) -> None:
        """Removes the holder from the lease's file, and keeps its list of names.

        Errors are ignored: the one that stopped the build says more, and the lease will lapse.
        """
        with self._writing_lease, contextlib.suppress(PrepError, OSError):
            self._rewrite(json.dumps({"files": self._files}).encode())
