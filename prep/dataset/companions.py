"""Small files by which other libraries open a dataset's folder. It is whole without them."""

import hashlib
import json
from collections.abc import Mapping

import yaml

from prep.dataset.manifest import Manifest, config_of
from prep.records import names
from prep.tokenizers.base import Tokenizer

_ROLES = ("pad", "unk", "mask")
_MARKER_ROLES = {"mlm": ("cls", "sep"), "causal": ("bos", "eos")}


def for_transformers(manifest: Manifest, tokenizer: Tokenizer) -> dict[str, bytes]:
    """What `AutoTokenizer` needs beside the vocabulary, by name."""
    config = config_of(manifest)
    ids = manifest.tokenizer["ids"]
    roles = [role for role in (*_ROLES, *_MARKER_ROLES[config.objective]) if ids[role] is not None]
    # With its own BOS and EOS, it stays the same tokenizer for a later causal build.
    declared = {role: own for role, own in tokenizer.declared_ids.items() if role in ("bos", "eos")}
    special = declared | {role: ids[role] for role in roles}
    settings = {f"{role}_token": tokenizer.names[index] for role, index in special.items()}
    settings |= tokenizer.transformers_settings(roles)
    saved = settings | {"model_max_length": config.max_encoder_length}
    files = {names.TOKENIZER_CONFIG: json.dumps(saved, indent=1).encode() + b"\n"}
    if tokenizer.file_name == names.SENTENCEPIECE:
        files[names.TRANSFORMERS_SENTENCEPIECE] = tokenizer.data
    return files


def for_datasets(manifest: Manifest) -> dict[str, bytes]:
    """What tells `load_dataset` which files are the splits, if it can read them."""
    if config_of(manifest).file_format != names.PARQUET:
        return {}
    patterns = {split: f"{split}.*-of-*.{names.PARQUET}" for split in manifest.splits}
    # Its cache goes by the folder's last name and by this file, so this must differ with the data.
    digest = hashlib.sha256(repr(manifest.shards).encode()).hexdigest()
    config = datasets_config(patterns, description=f"The shards' digest is {digest}.")
    return {names.DATASETS_CONFIG: yaml.safe_dump(config).encode()}


def datasets_config(patterns: Mapping[str, str], **others: str) -> dict[str, object]:
    """From each split's glob."""
    files = [{"split": split, "path": pattern} for split, pattern in patterns.items()]
    return {"configs": [{"config_name": "default", "data_files": files, **others}]}
