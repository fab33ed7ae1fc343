"""Limits the rate of requests to a web server, across the processes of a machine or a cluster.

They share a small locked file for each server, which also outlasts a run:

- Requests start at a steady rate.
- Once the server throttles one, all wait. A single request then tries again after each pause, and
  each pause is twice as long as the last.
- When it serves again, the rate is halved. It recovers the more slowly, the longer that took.
"""

import contextlib
import dataclasses
import fcntl
import hashlib
import json
import logging
import os
import random
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

from prep.errors import DataError
from prep.storage.local import private_temporary_folder
from prep.storage.retry import MAX_WAIT_SECONDS, from_environment

FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 0.25, 120
MIN_REPORTED_WAIT_SECONDS = 1

_DEFAULT_REQUESTS_PER_SECOND = 20
_BURST_SECONDS = 0.5  # After a rest, the requests of this many seconds may start at once.
_MAX_INTERVAL_SECONDS = 1  # Repeated halving stops here, or at half the set rate if that is slower.
_RECOVERY_FACTOR = 3  # The rate doubles in this multiple of the time that throttling lasted.
_MIN_RECOVERY_SECONDS = 1
_FORGOTTEN_AFTER_SECONDS = 900  # From the end of a pause that no request has followed.
_MAX_SLEEP_SECONDS = 5  # A waiting request checks again this soon: another may have got through.
_MAX_STATE_BYTES = 1024


class Pace(NamedTuple):
    """A limit on the rate of requests, and the folder through which processes share it.

    Attributes:
      folder: Where the state files are. None means this user's folder on this machine.
      rate: Requests a second to each server; 0 for no limit.
    """

    folder: str | None
    rate: float


@dataclasses.dataclass
class _State:
    """What is known of a server. Times are in seconds since the epoch.

    Attributes:
      next_turn: When a request is due at the steady rate.
      pause: The length of the latest pause; 0 unless the server is throttling.
      paused_until: No request starts before this time.
      first_throttled, last_throttled: The start and the end of the latest spell of throttling.
      slow_interval: The seconds between requests at the end of that spell.
      recovery: The seconds in which that interval halves.
    """

    next_turn: float = 0
    pause: float = 0
    paused_until: float = 0
    first_throttled: float = 0
    last_throttled: float = 0
    slow_interval: float = 0
    recovery: float = _MIN_RECOVERY_SECONDS

    def interval(self, now: float, rate: float) -> float:
        """Returns the seconds between requests: as the rate says, or more after throttling."""
        halvings = max(now - self.paused_until, 0) / self.recovery
        slowed: float = self.slow_interval * 0.5**halvings
        return max(1 / rate if rate else 0, slowed)


_shared: Pace | None = None
_unshared_states: dict[str, _State] = {}  # Where no file can be locked.
_unshared_lock = threading.Lock()
_servers_in_use: set[str] = set()  # This process has looked for a saved pause of each.


def requests_per_second() -> float:
    return from_environment("PREP_REQUEST_RATE", _DEFAULT_REQUESTS_PER_SECOND)


@contextlib.contextmanager
def sharing(pace: Pace) -> Iterator[None]:
    """Within the block, all of this process's requests keep to that pace."""
    global _shared
    before, _shared = _shared, pace
    try:
        yield
    finally:
        _shared = before


def server_name(url: str) -> str:
    return urlsplit(url).netloc.lower()


def _rate_in_force() -> float:
    return _shared.rate if _shared else requests_per_second()


def _report_saved_pause(server: str, seconds_left: float) -> None:
    """Explains the wait of a first request. Later pauses are reported by whoever is throttled."""
    if server not in _servers_in_use and seconds_left >= MIN_REPORTED_WAIT_SECONDS:
        logging.getLogger("prep").warning(
            "%s throttled an earlier request. Waiting the %.0f s that are left of that pause.",
            *(server, seconds_left),
        )
    _servers_in_use.add(server)


def note_given_up(url: str) -> None:
    """Notes that a request gave up, so that the next to its server counts as a rerun's first."""
    _servers_in_use.discard(server_name(url))


def wait_for_turn(url: str) -> float:
    """Waits until a request to this server may start, and returns that time."""
    rate, has_turn = _rate_in_force(), False
    while True:
        with _locked_state(url) as state:
            now = time.time()
            _report_saved_pause(server_name(url), state.paused_until - now)
            if now < state.paused_until:
                # Up to twice as long, so that those who wait do not all come back at once.
                wait = min(state.paused_until - now, _MAX_SLEEP_SECONDS) * random.uniform(1, 2)
                has_turn = False
            elif state.pause:  # This one tries, and the others wait for its answer.
                state.paused_until = now + state.pause
                return now
            elif has_turn:
                return now
            else:  # Turns are given in the order of asking, so that no request is starved.
                wait, has_turn = state.next_turn - _BURST_SECONDS - now, True
                state.next_turn = max(state.next_turn, now) + state.interval(now, rate)
                if wait <= 0:
                    return now
        time.sleep(wait)


def note_served(url: str, started: float) -> None:
    """Notes that a request was served, which ends any pause.

    A request that `started` before the latest throttling proves nothing, and is ignored.
    """
    with _locked_state(url) as state:
        if state.pause and started >= state.last_throttled:
            now = time.time()
            lasted = now - state.first_throttled
            state.recovery = max(_RECOVERY_FACTOR * lasted, _MIN_RECOVERY_SECONDS)
            state.pause, state.paused_until = 0, now


def note_throttled(url: str, started: float, seconds_asked: float | None) -> float:
    """Notes that a request was throttled, and returns the seconds that all requests now wait."""
    with _locked_state(url) as state:
        now = time.time()
        if started >= state.last_throttled:
            if not state.pause:
                rate = _rate_in_force() or _DEFAULT_REQUESTS_PER_SECOND
                longest = max(_MAX_INTERVAL_SECONDS, 2 / rate)
                state.slow_interval = min(2 * state.interval(now, rate), longest)
                state.first_throttled = now
            state.pause = min(2 * state.pause or FIRST_PAUSE_SECONDS, MAX_PAUSE_SECONDS)
            state.last_throttled = now
        wait = max(state.pause, min(seconds_asked or 0, MAX_WAIT_SECONDS))
        state.paused_until = max(state.paused_until, now + wait)
        return state.paused_until - now


def is_throttling(url: str) -> bool:
    """Whether its server has lately throttled a request, of any run, and served none since."""
    with _locked_state(url) as state:
        return bool(state.pause)


@contextlib.contextmanager
def _locked_state(url: str) -> Iterator[_State]:
    """Yields the state of a URL's server, locked against other threads and processes."""
    server = server_name(url)
    descriptor = _locked_file(f".pace-{hashlib.sha256(server.encode()).hexdigest()[:16]}")
    if descriptor is None:
        with _unshared_lock:
            _unshared_states[server] = state = _reset_if_stale(
                _unshared_states.get(server, _State())
            )
            yield state
        return
    try:
        saved = os.pread(descriptor, _MAX_STATE_BYTES, 0)
        try:
            state = _reset_if_stale(_State(**json.loads(saved)))
        except (ValueError, TypeError):
            state = _State()
        yield state
        changed = json.dumps(vars(state)).encode().ljust(_MAX_STATE_BYTES)
        if changed != saved:
            os.pwrite(descriptor, changed, 0)
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # A forked process may hold it open.
        os.close(descriptor)


def _reset_if_stale(state: _State) -> _State:
    """Returns the state, or a new one if its throttling is long past or the clock was set back."""
    now = time.time()
    is_past = state.pause and now > state.paused_until + _FORGOTTEN_AFTER_SECONDS
    is_ahead = max(state.paused_until, state.next_turn) > now + 2 * MAX_WAIT_SECONDS
    return _State() if is_past or is_ahead else state


def _locked_file(name: str) -> int | None:
    """Locks a state file, and returns its descriptor, or None if no file can be locked.

    The file is in the shared folder if that disk has locks, and otherwise in the machine's.
    """
    if _shared and _shared.folder:
        with contextlib.suppress(OSError):
            return _lock(f"{_shared.folder}/{name}")
    with contextlib.suppress(OSError, DataError):
        return _lock(f"{private_temporary_folder()}/{name}")
    return None


def _lock(path: str) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if not os.fstat(descriptor).st_size:  # A full disk shows now.
            os.pwrite(descriptor, b" " * _MAX_STATE_BYTES, 0)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor
