"""What a file's name says about it."""

import re

from prep.sources.formats import BY_SUFFIX
from prep.sources.formats.base import InputFormat

_COMPRESSED = re.compile(r"\.(gz|gzip|bz2|bzip2|xz|zst|zstd)$")
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+$")
_SYSTEM_LITTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")
_HIDDEN_PREFIXES = (".", "~$")  # The second marks the lock files of Microsoft Office.


def _bare(name: str) -> str:
    """'a/B.tfrecord-1-of-2.gz' -> 'b.tfrecord'."""
    uncompressed = _COMPRESSED.sub("", name.rpartition("/")[2].lower())
    return _SHARD_NUMBER.sub("", uncompressed)


def format_of(name: str) -> InputFormat | None:
    """JSON Lines for 'a/B.JSONL.gz'; None if the name does not tell."""
    _, dot, suffix = _bare(name).rpartition(".")
    return BY_SUFFIX.get(suffix) if dot else None


def stem(name: str) -> str:
    """'a/de-DE.jsonl.gz' -> 'a/de-DE'."""
    if format_of(name) is None:
        return name
    folder_size = name.rfind("/") + 1
    return name[: folder_size + _bare(name).rindex(".")]


def may_divide(name: str) -> bool:
    """False where one reader must take the file from start to end."""
    named = format_of(name)
    if named and not named.is_divisible:
        return False
    return not _COMPRESSED.search(name.lower())


def is_hidden(relative_path: str) -> bool:
    parts = [part for part in relative_path.split("/") if part not in (".", "..")]
    return any(
        part.startswith(_HIDDEN_PREFIXES) or part.lower() in _SYSTEM_LITTER for part in parts
    )
