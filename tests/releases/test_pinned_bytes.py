"""Builds write the bytes that they wrote when `pinned_bytes.json` was recorded.

A release may change the order of the rows and their masks, but never by accident.

A manifest holds the checksums of its inputs, so no input here is written by a library.
"""

import hashlib
import itertools
import json
import shutil
from pathlib import Path

import pytest

import prep
from prep.config.settings import stored_settings
from tests.releases.pins import STORED_MODEL, assert_pinned, digest
from tests.support import text
from tests.support.builds import digests
from tests.support.files import jsonl

pytestmark = pytest.mark.slow

PINS = Path(__file__).with_name("pinned_bytes.json")
AWKWARD = [
    "Type [MASK] or [SEP] here, not <s>.",
    "  Two\r\nlines, and\ra third.\n",
    text.chinese(400),
    "x" * 900,
    "\u200b",
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pinned")
    prose = [document.replace(". ", ".\n", 1) for document in text.documents(200, seed=1)]
    (folder / "prose.txt").write_text("\n\n".join(prose), encoding="utf-8")
    tagged = [
        {"text": document, "lang": "sw" if number % 9 == 0 else "en"}
        for number, document in enumerate([*text.documents(150, seed=2), *AWKWARD])
    ]
    (folder / "tagged.jsonl").write_bytes(jsonl(tagged))
    shutil.copy(PINS.with_name("tagged.parquet"), folder)  # The first 60 of those rows.
    one_long_document = "\n".join(text.documents(9000, seed=3))
    (folder / "large.txt").write_text(f"{text.corpus(9000, seed=4)}\n{one_long_document}\n\nEnd.")
    words = sorted({word for document in prose for word in document.lower().split()})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "##s", "##ing", *words[::2]]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    return folder


def all_cases():
    packings, maskings = ("full", "document", "best_fit"), ("word", "token", "span")
    for packing, masking in itertools.product(packings, maskings):
        yield {"format": "masked", "packing": packing, "masking": masking}
    for packing in packings:
        yield {"format": "tokens", "packing": packing}
        yield {"format": "tokens", "packing": packing, "weights": [2.5, 0.4]}
    for format in ("masked", "tokens", "text"):
        yield {"format": format, "max_encoder_length": 8}
        yield {"format": format, "max_encoder_length": 4096, "substitute_newline": ""}
        copies = {} if format == "text" else {"dupe_factor": 2}
        yield {"format": format, "weights": [0.3, 3], **copies, "documents": "line"}
        yield {"format": format, "files": "tagged.*", "language_field": "lang", "temperature": 3}
        yield {"format": format, "tokenizer": "vocab.txt"}
        yield {"format": format, "tokenizer": "FacebookAI/roberta-base"}
    yield {"format": "tokens", "tokenizer": "trained"}
    yield {"format": "tokens", "tokenizer": "trained", "weights": [0.5, 2], "temperature": 2}
    yield {"format": "tokens", "dedup": "near", "min_words": 20, "max_tokens": "20k"}
    # Several units, several runs in a unit, and a document of several chunks.
    large = {"files": "large.txt", "max_encoder_length": 512, "shard_size": "8MB"}
    yield {"format": "tokens", "dupe_factor": 12, **large}
    yield {"format": "text", **large}


CASES = {" ".join(f"{key}={value}" for key, value in case.items()): case for case in all_cases()}
# These also run with no core: together they use every part of it that has a twin.
PORTABLE_CASES = [
    "format=masked packing=full masking=word",
    "format=masked packing=document masking=token",
    "format=masked packing=best_fit masking=span",
    "format=masked max_encoder_length=4096 substitute_newline=",
    "format=tokens packing=full weights=[2.5, 0.4]",
    "format=tokens tokenizer=trained",
    "format=text max_encoder_length=8",
    "format=text files=tagged.* language_field=lang temperature=3",
]


@pytest.mark.parametrize(
    ("name", "core"), [*((name, "1") for name in CASES), *((name, "0") for name in PORTABLE_CASES)]
)
def test_every_file_of_the_dataset_is_as_pinned(build, data, hub_model, monkeypatch, name, core):
    monkeypatch.setenv("PREP_CORE", core)
    options = {"test_fraction": 0.1, "shard_size": "100kB"} | CASES[name]
    weights = options.pop("weights", [1, 1])
    inputs = list(map(prep.Source, [data / "prose.txt", data / "tagged.jsonl"], weights))
    if "files" in options:
        inputs = [data / options.pop("files")]

    tokenizer = options.pop("tokenizer", STORED_MODEL)
    if tokenizer == "trained":
        tokenizer = None
    elif tokenizer == "vocab.txt":
        tokenizer = data / tokenizer
    elif tokenizer != STORED_MODEL:
        hub_model(tokenizer, "tokenizer_config.json")  # It is read from beside the other.
        tokenizer = hub_model(tokenizer)

    folder = build(inputs, tokenizer=tokenizer, **options).folder
    files = digests(folder)
    manifest = json.loads(Path(folder, "manifest.json").read_text())
    del manifest["traces"]  # Their bytes depend on the version of zlib.
    # A new option or a new count changes no pin while it is not in use.
    defaults = stored_settings(prep.Config())
    manifest["settings"] = {k: v for k, v in manifest["settings"].items() if v != defaults[k]}
    manifest["counts"] = {name: count for name, count in manifest["counts"].items() if count}
    shards = [checksum for file, checksum in sorted(files.items()) if ".tfrecord" in file]
    found = {
        "shards": hashlib.sha256("".join(shards).encode()).hexdigest()[:16],
        "manifest": digest(manifest),
        "tfds": files["dataset_info.json"][:8] + files["features.json"][:8],
    }
    assert_pinned(PINS, name, found)
