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
TOKENIZER_CONFIG = "tokenizer_config.json"
TRANSFORMERS_SENTENCEPIECE = "tokenizer.model"  # The one name under which that library takes any.
DATASETS_CONFIG = ".huggingface.yaml"

COMPANIONS = (TOKENIZER_CONFIG, TRANSFORMERS_SENTENCEPIECE, DATASETS_CONFIG)
METADATA = (MANIFEST, FEATURES, DATASET_INFO)
VOCABULARIES = (SENTENCEPIECE, TOKENIZER_JSON)

BIGBIRD_SPLITS = ("train", "test")  # Those that its trainer looks for.

FILE_FORMATS = TFRECORD, ARRAY_RECORD, PARQUET = "tfrecord", "array_record", "parquet"
# As TFDS spells them. BigBird globs the first, and `datasets` goes by a file's last suffix.
SHARD_TEMPLATES = {
    TFRECORD: "{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}",
    ARRAY_RECORD: "{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}",
    PARQUET: "{SPLIT}.{SHARD_X_OF_Y}.{FILEFORMAT}",
}

_PLACE = r"\d{5,}-of-\d{5,}"
_SHARD = re.compile(rf"\w+\.(({TFRECORD}|{ARRAY_RECORD})-{_PLACE}|{_PLACE}\.{PARQUET})")
_TRACE = re.compile(rf"\w+\.trace-{_PLACE}")
_INDEX = re.compile(rf"\w+\.index-{_PLACE}")
_MIN_DIGITS = 5


def shard_name(split: str, index: int, count: int, file_format: str = TFRECORD) -> str:
    """('train', 2, 4) -> 'train.tfrecord-00002-of-00004'."""
    digits = max(_MIN_DIGITS, len(str(count)))
    place = f"{index:0{digits}}-of-{count:0{digits}}"
    template = SHARD_TEMPLATES[file_format]
    return template.format(SPLIT=split, FILEFORMAT=file_format, SHARD_X_OF_Y=place)


def parquet_glob(split: str) -> str:
    return f"{split}.*-of-*.{PARQUET}"


def split_and_place(shard: str) -> tuple[str, str]:
    """'train.tfrecord-00002-of-00004' -> ('train', '00002-of-00004')."""
    split, _, rest = shard.partition(".")
    return split, "".join(re.findall(_PLACE, rest))


def trace_name(shard: str) -> str:
    """'train.tfrecord-00002-of-00004' -> 'train.trace-00002-of-00004'."""
    return ".trace-".join(split_and_place(shard))


def index_name(shard: str) -> str:
    return ".index-".join(split_and_place(shard))


def beside(shard: str) -> list[str]:
    """The files that are written with it. Parquet has an index of its own."""
    return [trace_name(shard), *([] if shard.endswith(PARQUET) else [index_name(shard)])]


def is_extra(name: str) -> bool:
    return name in COMPANIONS or bool(_INDEX.fullmatch(name))


def is_trace(name: str) -> bool:
    return name == TRACE_INDEX or bool(_TRACE.fullmatch(name))


def borrowed_mark(vocabulary: str) -> str:
    """An empty file that says: the manifest lists this vocabulary, but the user put it there."""
    return f".{vocabulary}.prep-borrowed"


def is_shard(name: str) -> bool:
    return bool(_SHARD.fullmatch(name))


def globbed_split(name: str) -> str | None:
    """The split that a trainer would read this file for: BigBird globs `SPLIT.tfrecord*`."""
    if is_shard(name):
        return split_and_place(name)[0]
    split, found, _ = name.partition(".tfrecord")
    return split if found else None


def is_dataset_file(name: str) -> bool:
    """Whether a dataset could have a file of this name."""
    is_fixed = name in (*METADATA, *VOCABULARIES, LOCK)
    return is_fixed or is_shard(name) or is_trace(name) or is_extra(name)
