"""The names of the files in a dataset's folder."""

import re

MANIFEST = "manifest.json"
FEATURES = "features.json"
DATASET_INFO = "dataset_info.json"  # Written last: a folder without it is unfinished.
CLAIM = ".prep-unfinished"  # There from the start of a build until its end.
SENTENCEPIECE = "spiece.model"
TOKENIZER_JSON = "tokenizer.json"

METADATA = (MANIFEST, FEATURES, DATASET_INFO)
VOCABULARIES = (SENTENCEPIECE, TOKENIZER_JSON)

_SHARD = re.compile(r"\w+\.tfrecord-\d{5,}-of-\d{5,}")


def shard_name(split: str, index: int, count: int) -> str:
    digits = max(5, len(str(count)))
    return f"{split}.tfrecord-{index:0{digits}}-of-{count:0{digits}}"


def is_shard(name: str) -> bool:
    return bool(_SHARD.fullmatch(name))


def is_ours(name: str) -> bool:
    return is_shard(name) or name in (*METADATA, *VOCABULARIES, CLAIM)
