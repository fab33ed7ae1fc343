"""What a file's name says it holds."""

import re

_COMPRESSED = re.compile(r"\.(gz|gzip|bz2|bzip2|xz|zst|zstd)$")
_SUFFIXES = {
    "text": "txt text md rst",
    "jsonl": "jsonl ndjson ldjson jsonlines",
    "json": "json",
    "csv": "csv",
    "tsv": "tsv tab",
    "parquet": "parquet pq",
    "arrow": "arrow arrows feather ipc",
    "tfrecord": "tfrecord",
    "tar": "tar tgz tbz tbz2 txz tzst",
    "zip": "zip",
    "binary": "7z avi bin bmp db doc docx epub exe flac gif h5 ico jpeg jpg model mov mp3 mp4 npy "
    "npz odp ods odt ogg pdf pickle pkl png ppt pptx pt pyc rar rtf safetensors so sqlite svg "
    "tif tiff wav webm webp xls xlsx",
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+$")


def _bare(name: str) -> str:
    return _SHARD_NUMBER.sub("", _COMPRESSED.sub("", name.rpartition("/")[2].lower()))


def kind_of(name: str) -> str | None:
    """'a/B.JSONL.gz' -> 'jsonl'; None if the name does not tell."""
    _, dot, suffix = _bare(name).rpartition(".")
    return _KINDS.get(suffix) if dot else None


def stem(name: str) -> str:
    """'a/de-DE.jsonl.gz' -> 'a/de-DE'."""
    if not kind_of(name):
        return name
    return name[: name.rfind("/") + 1 + _bare(name).rindex(".")]


def may_divide(name: str) -> bool:
    """False where one reader must take the file from start to end."""
    whole = kind_of(name) in ("csv", "tsv", "tar", "tfrecord")
    return not whole and not _COMPRESSED.search(name.lower())


def is_hidden(relative_path: str) -> bool:
    return any(
        (part.startswith(".") and part not in (".", ".."))
        or part.startswith("~$")
        or part.lower() in ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")
        for part in relative_path.split("/")
    )
