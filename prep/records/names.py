"""The names of the files in a dataset's folder."""

import re

MANIFEST = "manifest.json"
FEATURES = "features.json"
DATASET_INFO = "dataset_info.json"  # Written last: a folder without it is unfinished.
LOCK = ".prep-unfinished"  # There from the start of a build until its end. It lists our files.
STAGING = ".prep-staged"  # A folder, in which the files of a new dataset wait for each other.
TRACE_INDEX = "prep-trace.json"
SENTENCEPIECE = "spiece.model"
TOKENIZER_JSON = "tokenizer.json"

METADATA = (MANIFEST, FEATURES, DATASET_INFO)
VOCABULARIES = (SENTENCEPIECE, TOKENIZER_JSON)

BIGBIRD_SPLITS = ("train", "test")  # Those that its trainer looks for.

_SHARD = re.compile(r"\w+\.tfrecord-\d{5,}-of-\d{5,}")
_TRACE = re.compile(r"\w+\.trace-\d{5,}-of-\d{5,}")
_MIN_DIGITS = 5


def shard_name(split: str, index: int, count: int) -> str:
    """('train', 2, 4) -> 'train.tfrecord-00002-of-00004'."""
    digits = max(_MIN_DIGITS, len(str(count)))
    return f"{split}.tfrecord-{index:0{digits}}-of-{count:0{digits}}"


def trace_name(shard: str) -> str:
    """'train.tfrecord-00002-of-00004' -> 'train.trace-00002-of-00004'."""
    return shard.replace(".tfrecord-", ".trace-")


def is_trace(name: str) -> bool:
    return name == TRACE_INDEX or bool(_TRACE.fullmatch(name))


def borrowed_mark(vocabulary: str) -> str:
    """An empty file that says: the manifest lists this vocabulary, but the user put it there."""
    return f".{vocabulary}.prep-borrowed"


def is_shard(name: str) -> bool:
    return bool(_SHARD.fullmatch(name))


def globbed_split(name: str) -> str | None:
    """The split that a trainer would read this file for: it globs `SPLIT.tfrecord*`."""
    split, found, _ = name.partition(".tfrecord")
    return split if found else None


def is_dataset_file(name: str) -> bool:
    """Whether a dataset could have a file of this name."""
    return is_shard(name) or is_trace(name) or name in (*METADATA, *VOCABULARIES, LOCK)
