"""Opens a tokenizer from a file, a folder or a Hub model id."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from prep import storage
from prep.errors import UsageError
from prep.formats import names, ownership
from prep.runners import forking
from prep.storage import hub
from prep.tokenizers import compatibility, merges, tokenizer_json, wordpiece
from prep.tokenizers.base import Tokenizer

# What a model's folder may hold, in order of preference.
_TOKENIZER_FILES = (
    names.TOKENIZER_JSON,
    "vocab.txt",
    names.SENTENCEPIECE,
    "tokenizer.model",
    merges.VOCABULARY,
)
_FAIRSEQ_MODEL = "sentencepiece.bpe.model"
_SETTINGS_FILES = ("special_tokens_map.json", "tokenizer_config.json")  # The last wins.
_CHAT_TEMPLATE = "chat_template.jinja"
_OPTIONAL_FILES = (*_SETTINGS_FILES, _CHAT_TEMPLATE)
_NEIGHBOURS = (*_OPTIONAL_FILES, merges.MERGES)
_FILE_SUFFIXES = (".model", ".json", ".txt", ".spm", ".vocab")  # No model id ends so.
_MODEL_ID = re.compile(r"(?P<repo>(\w[\w.-]*/)?\w[\w.-]*)(@(?P<revision>.+))?")
_MAX_BYTES = 256 << 20

_Fetch = Callable[[str], bytes | None]  # From a file's name to its bytes, if it is there.


def load(name: str) -> Tokenizer:
    """Opens what `--tokenizer` names, as a new dataset would store it."""
    tokenizer = _open(name)
    if tokenizer.file_name == names.TOKENIZER_JSON:
        tokenizer.data = tokenizer_json.without_dropout(tokenizer.data)
    if os.path.exists(name) or storage.is_remote(name):
        folder = os.path.dirname(name) or "." if storage.stat(name) else name
        tokenizer.settings = {**tokenizer.settings, **_original_max_length(folder)}
    return tokenizer


def _original_max_length(folder: str) -> dict[str, Any]:
    """Returns the tokenizer's original length limit as settings, if the folder is a dataset.

    A dataset's settings declare the length of its own rows, which binds no other dataset.
    """
    if names.TOKENIZER_CONFIG not in ownership.listed_in_manifest(folder):
        return {}
    manifest = json.loads(storage.read(f"{folder}/{names.MANIFEST}"))
    return {"model_max_length": manifest["tokenizer"].get("max_length")}


def _open(name: str) -> Tokenizer:
    if storage.is_hub_or_tfds(name):
        raise UsageError(f"{name}: name a Hub tokenizer by its model id, as in ORG/NAME.")
    data = _read_if_present(name)
    if data is not None:
        return parse(data, name, functools.partial(_from_folder, os.path.dirname(name) or "."))
    with _fetcher(name) as fetch:
        return _open_among_files(name, fetch)


def _open_among_files(name: str, fetch: _Fetch) -> Tokenizer:
    for file_name in _TOKENIZER_FILES:
        data = fetch(file_name)
        if data is not None:
            return parse(data, name, fetch)
    if fetch(_FAIRSEQ_MODEL) is not None:
        raise UsageError(
            f"{name} holds only {_FAIRSEQ_MODEL}, whose ids are not its model's. Convert it to a "
            f"tokenizer.json: {merges.HOW_TO_CONVERT}. Or pass that file, to use its own ids."
        )
    raise UsageError(f"{name} holds none of {', '.join(_TOKENIZER_FILES)}. Check the name.")


def candidate_paths(name: str) -> list[str]:
    """Returns every path that `load` may read for this name, whether or not it exists."""
    if storage.stat(name):
        folder = os.path.dirname(name) or "."
        return [name, *(f"{folder}/{file_name}" for file_name in _NEIGHBOURS)]
    return [f"{name}/{file_name}" for file_name in _TOKENIZER_FILES + _NEIGHBOURS]


@functools.lru_cache(maxsize=16)
def load_cached(path: str) -> Tokenizer:
    """Opens a job's copy of a tokenizer, once in each worker."""
    return parse(storage.read(path), path)


@functools.lru_cache(maxsize=1)
def parse_cached(data: bytes) -> Tokenizer:
    """Parses the job's tokenizer, once for all the tasks of a process."""
    return parse(data, "The job's tokenizer")


def parse(data: bytes, label: str, fetch_neighbour: _Fetch = lambda name: None) -> Tokenizer:
    """Opens a tokenizer by its content, whatever its file is called.

    Args:
      data: The file.
      label: What messages call it.
      fetch_neighbour: Gives the files beside it, which may hold settings.
    """
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = ""
    is_json = text.lstrip().startswith("{")
    settings = _settings(label, fetch_neighbour)
    if not is_json and not wordpiece.is_vocab_txt(text):
        return _sentencepiece(data, label, settings)

    from prep.tokenizers.huggingface import HuggingFace

    if not is_json:
        spec = wordpiece.to_tokenizer_json(text, settings)
    elif ids := merges.ids_of(text):
        spec = merges.to_tokenizer_json(ids, fetch_neighbour(merges.MERGES), label, settings)
    else:
        spec = text.encode()
    del text  # It can take four times the size of the file.
    return HuggingFace(spec, label, settings)


def _sentencepiece(data: bytes, label: str, settings: dict[str, Any]) -> Tokenizer:
    from prep.tokenizers.lower_case import with_lower_casing
    from prep.tokenizers.sentencepiece import SentencePiece

    tokenizer = SentencePiece(data, label, settings)
    if settings.get("do_lower_case") is not True:
        return tokenizer
    return SentencePiece(
        with_lower_casing(data, bool(settings.get("keep_accents"))), label, settings
    )


def _settings(label: str, fetch: _Fetch) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for file_name in _SETTINGS_FILES:
        try:
            saved = json.loads(fetch(file_name) or "{}")
            settings |= {key: value for key, value in saved.items() if value is not None}
        except (ValueError, AttributeError):
            raise UsageError(
                f"{label}: its {file_name} is not valid. Repair or remove it."
            ) from None
    if settings and (template := fetch(_CHAT_TEMPLATE)):
        settings["chat_template"] = template.decode(errors="replace")
    return settings


@contextlib.contextmanager
def _fetcher(name: str) -> Iterator[_Fetch]:
    """Gives a function that reads the files of a folder or of a Hub model."""
    if os.path.isdir(name) or storage.is_remote(name):
        yield functools.partial(_from_folder, name)
        return
    model = _MODEL_ID.fullmatch(name)
    if model and not name.endswith(_FILE_SUFFIXES):
        repo, revision = model["repo"], model["revision"]
        with forking.network_calls() as call:
            is_offline = call(hub.prefers_cache, repo, _TOKENIZER_FILES, revision)
            yield functools.partial(call, _from_hub, repo, revision, is_offline)
        return
    is_bigbirds = os.path.basename(name) in ("gpt2.model", "pegasus.model")
    raise UsageError(
        f"{name}: no such tokenizer file. Check the path, or leave --tokenizer out to train "
        f"a vocabulary.{f' {compatibility.WHERE_BIGBIRDS_ARE}' if is_bigbirds else ''}"
    )


def _read_if_present(path: str) -> bytes | None:
    entry = storage.stat(path)
    if entry is None:
        return None
    if entry.size > _MAX_BYTES:
        raise UsageError(f"{path} is over the limit of {_MAX_BYTES >> 20} MiB for a tokenizer.")
    return storage.read(path)


def _from_folder(folder: str, file_name: str) -> bytes | None:
    return _read_if_present(f"{folder}/{file_name}")


def _from_hub(repo: str, revision: str | None, is_offline: bool, file_name: str) -> bytes | None:
    from huggingface_hub import errors, hf_hub_download

    def request() -> bytes | None:
        try:
            path = hf_hub_download(repo, file_name, revision=revision, local_files_only=is_offline)
            return Path(path).read_bytes()
        except errors.EntryNotFoundError:
            # Offline, or behind a mirror, a missing file and a missing network look alike. They
            # differ in whether the tokenizer itself can be had.
            if file_name in _OPTIONAL_FILES or is_offline:
                return None
            raise

    try:
        return hub.call(f"The tokenizer {repo} (no such file here, so sought on the Hub)", request)
    except FileNotFoundError:
        return None
