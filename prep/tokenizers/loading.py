"""Opens a tokenizer from a file, a folder or a Hub model id."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from prep import storage
from prep.errors import UsageError
from prep.records import names as layout
from prep.storage import hub
from prep.tokenizers.base import Tokenizer

_FILES = (layout.TOKENIZER_JSON, "vocab.txt", layout.SENTENCEPIECE, "tokenizer.model")
_SETTINGS = ("special_tokens_map.json", "tokenizer_config.json")
_HUB_ID = re.compile(r"(?P<repo>(\w[\w.-]*/)?\w[\w.-]*)(@(?P<revision>.+))?")
_LARGEST = 256 << 20

_Fetch = Callable[[str], bytes | None]  # A file's name -> its bytes, if it is there.


def load(name: str) -> Tokenizer:
    if storage.is_catalogued(name):
        raise UsageError(f"{name}: name a Hub tokenizer by its model id, as in ORG/NAME.")
    if (data := _stored(name)) is not None:
        folder = os.path.dirname(name) or "."
        return parse(data, name, lambda file: _stored(f"{folder}/{file}"))
    model = _HUB_ID.fullmatch(name)
    fetch: _Fetch
    if os.path.isdir(name) or storage.is_remote(name):
        fetch = lambda file: _stored(f"{name}/{file}")  # noqa: E731
    elif model and not name.endswith((".model", ".json", ".txt", ".spm", ".vocab")):
        fetch = functools.partial(_from_hub, model["repo"], model["revision"])
    else:
        raise UsageError(
            f"{name}: no such tokenizer file. Check the path, or leave --tokenizer out to train "
            "a vocabulary."
        )
    for file in _FILES:
        if (data := fetch(file)) is not None:
            return parse(data, name, fetch)
    raise UsageError(f"{name} holds none of {', '.join(_FILES)}. Check the name.")


@functools.lru_cache(maxsize=16)
def cached(path: str) -> Tokenizer:
    """For workers, which open a job's own copy once and keep it."""
    return parse(storage.read(path), path)


def parse(data: bytes, label: str, neighbour: _Fetch = lambda _: None) -> Tokenizer:
    """Goes by the content, whatever the file is called."""
    text = ""
    with contextlib.suppress(UnicodeDecodeError):
        text = data.decode(json.detect_encoding(data)).removeprefix("\ufeff")
    is_json = text.lstrip().startswith("{")
    if not is_json and not re.search(r"(^|[\r\n])\[UNK\][ \t]*([\r\n]|$)", text):
        from prep.tokenizers.sentencepiece import SentencePiece

        return SentencePiece(data or b"empty", label)
    from prep.tokenizers import huggingface

    settings: dict[str, Any] = {}
    for file in _SETTINGS:
        try:
            settings |= {
                k: v for k, v in json.loads(neighbour(file) or "{}").items() if v is not None
            }
        except (ValueError, AttributeError):
            raise UsageError(f"{label}: its {file} is not valid. Repair or remove it.") from None
    if is_json:
        return huggingface.HuggingFace(text.encode(), label, settings)
    return huggingface.from_wordpieces(text, label, settings)


def _stored(path: str) -> bytes | None:
    entry = storage.stat(path)
    if entry and entry.size > _LARGEST:
        raise UsageError(f"{path} is over the limit of {_LARGEST >> 20} MiB for a tokenizer.")
    return storage.read(path) if entry else None


def _from_hub(repo: str, revision: str | None, file: str) -> bytes | None:
    from huggingface_hub import errors, hf_hub_download

    def request() -> bytes | None:
        try:
            return Path(hf_hub_download(repo, file, revision=revision)).read_bytes()
        except errors.EntryNotFoundError:
            # Offline, or behind a mirror, a missing file and a missing network look alike. They
            # differ in whether the tokenizer itself can be had.
            if file in _SETTINGS:
                return None
            raise

    try:
        return hub.call(f"The tokenizer {repo} (no such file here, so sought on the Hub)", request)
    except FileNotFoundError:
        return None
