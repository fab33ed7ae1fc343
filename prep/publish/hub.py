"""Uploads a dataset to the Hub as Parquet, a shard at a time, and its card last.

A file's name ends with its shard's checksum, so a rerun knows by the names what is there.
"""

import dataclasses
import functools
import os
import re
import tempfile
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from prep import display
from prep.dataset.manifest import Manifest, Shard, features_of, to_json
from prep.dataset.reader import Dataset
from prep.display import some
from prep.errors import UsageError
from prep.records import names as layout
from prep.runners import quiet
from prep.storage import hub

_MOST_COMMITS = 50  # The Hub limits commits by the hour.
_ROW_GROUP_TOKENS = 1 << 21
_CARD = "README.md"
_CREDIT = "Made with pretrain-prep."
_DATA = re.compile(r"data/.*|.*\.(parquet|jsonl?|csv|tsv|txt|arrow|zip|tar)(\.\w+)?")


def _name(shard: Shard) -> str:
    return f"data/{shard.name.replace('.tfrecord', '')}-{shard.crc32c}.parquet"


def _write_parquet(dataset: Dataset, shard: Shard, path: str) -> None:
    quiet.import_tensorflow()
    from prep.dataset.shard_reader import parsed_batches

    types = {
        "string": pa.string(),
        "int64": pa.list_(pa.int32()),
        "float32": pa.list_(pa.float32()),
    }
    schema = pa.schema({name: types[f.dtype] for name, f in features_of(dataset.manifest).items()})

    def column(values: Any) -> Any:
        if values.ndim == 1:
            return pa.array(values, pa.string())
        offsets = pa.array(range(0, values.size + 1, values.shape[1]), pa.int32())
        return pa.ListArray.from_arrays(offsets, values.ravel())

    rows = max(1, _ROW_GROUP_TOKENS // dataset.manifest.settings["max_encoder_length"])
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in parsed_batches(dataset, shard, rows):
            writer.write_table(pa.table([column(batch[name]) for name in schema.names], schema))


def card(manifest: Manifest, repo: str) -> str:
    files = [{"split": split, "path": f"data/{split}-*"} for split in manifest.splits]
    header = {
        "task_categories": ["fill-mask"],
        "tags": ["pretrain-prep"],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    counts, tokenizer = manifest.counts, manifest.tokenizer
    splits = [f"| {s} | {counts.records[s]:,} | {counts.tokens[s]:,} |" for s in manifest.splits]
    sources = [f"- `{name}` at `{commit}`" for name, commit in manifest.inputs["revisions"].items()]
    lines = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n",
        f"# {repo}\n",
        f"Pretraining records in the `{manifest.format}` format, at a length of "
        f"{manifest.settings['max_encoder_length']} tokens, from {counts.documents:,} documents. "
        f"{_CREDIT}\n",
        "| Split | Records | Tokens |\n|---|---:|---:|",
        *splits,
        f"\nColumns: {', '.join(f'`{name}`' for name in features_of(manifest))}.\n",
        f"The vocabulary is `{tokenizer['file']}` ({tokenizer['size']:,} pieces). "
        f"`{layout.MANIFEST}` has its special ids and all settings.\n",
        *(["Built from:\n", *sources, ""] if sources else []),
        f'```python\ndatasets.load_dataset("{repo}")\n```\n',
    ]
    return "\n".join(lines)


def publish(dataset: Dataset, target: str, public: bool, overwrite: bool) -> int:
    """Returns the number of shards sent."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete
    from huggingface_hub.utils import disable_progress_bars

    repo, revision, path = hub.parse(target)
    if revision or path:
        raise UsageError(f"{target}: publish to the main branch of hf://datasets/ORG/NAME.")
    manifest, tokenizer = dataset.manifest, dataset.tokenizer
    dataset.require_whole(manifest.shards)
    disable_progress_bars()

    def ask(method: str, *arguments: Any, **options: Any) -> Any:
        request = getattr(hub.api(), method)
        return hub.call(
            target, functools.partial(request, repo, *arguments, repo_type="dataset", **options)
        )

    ask("create_repo", private=not public, exist_ok=True)
    present = set(ask("list_repo_files"))
    # The inputs' file names are nobody else's business.
    shared = dataclasses.replace(manifest, inputs=manifest.inputs | {"listed": {}})
    extras = {
        tokenizer.file_name: tokenizer.data,
        layout.MANIFEST: to_json(shared),
        _CARD: card(manifest, repo).encode(),
    }
    stale = sorted(
        filter(_DATA.fullmatch, present - set(map(_name, manifest.shards)) - set(extras))
    )
    has_card = _CARD in present and _CREDIT.encode() in hub.read(f"{target}/{_CARD}")
    if (others := stale + sorted(present & set(extras) if not has_card else [])) and not overwrite:
        raise UsageError(
            f"{target} holds other files: {some(others, 5)}. Set --overwrite to replace them."
        )

    missing = [shard for shard in manifest.shards if _name(shard) not in present]
    step = -(-len(missing) // _MOST_COMMITS) or 1
    size = sum(shard.size for shard in missing)
    with (
        tempfile.TemporaryDirectory(prefix="prep-") as folder,
        display.progress_bar("Uploading", size, "B", shown=True) as bar,
    ):
        for start in range(0, len(missing), step):
            added = []
            for shard in missing[start : start + step]:
                dataset.require_whole([shard], deep=True)
                _write_parquet(dataset, shard, local := f"{folder}/{shard.name}")
                added.append(CommitOperationAdd(_name(shard), local))
                ask("preupload_lfs_files", added[-1:])
                # It has gone up, unless it is small enough to go with the commit.
                if added[-1].path_or_fileobj != local:
                    os.remove(local)
                bar.update(shard.size)
            ask("create_commit", added, commit_message=f"Add {_name(missing[start])}")
    if missing or stale or not has_card:
        changes = [CommitOperationAdd(name, data) for name, data in extras.items()]
        changes += [CommitOperationDelete(name) for name in stale]
        ask("create_commit", changes, commit_message="Add the card, vocabulary and manifest")
    return len(missing)
