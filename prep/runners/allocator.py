"""Tunes glibc's allocator in the processes that pretrain-prep starts."""

import ctypes

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8


def _set(option: int, value: int) -> None:
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(option, value)


def limit_arenas(count: int) -> None:
    """Caps malloc's arenas. By default each thread has one, which takes 64 MB of `ulimit -v`."""
    _set(_M_ARENA_MAX, count)


def release_freed_memory() -> None:
    """Gives free pages back to the system. Opening a large tokenizer leaves tens of megabytes."""
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)


def keep_freed_buffers() -> None:
    """Keeps freed memory for the next batch. Fresh pages cost a quarter of the masker's time."""
    _set(_M_MMAP_THRESHOLD, 8 << 20)
    _set(_M_TRIM_THRESHOLD, 32 << 20)
    _set(_M_TOP_PAD, 64 << 20)  # With less, a thread's heap is unmapped when it empties.
