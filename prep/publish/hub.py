"""Uploads a dataset to the Hub as Parquet, a shard at a time, and its card last.

A file's name ends with its shard's checksum, so a rerun knows by the names what is there.
"""

import dataclasses
import functools
import math
import os
import re
import tempfile
from collections.abc import Callable
from typing import Any

from prep import display, storage
from prep.dataset.manifest import Shard, to_json
from prep.dataset.reader import DatasetReader
from prep.display import listed
from prep.errors import UsageError
from prep.publish import card, parquet
from prep.records import names
from prep.storage import hub

_MAX_COMMITS = 50  # The Hub limits commits by the hour.
# What `datasets` would take for part of the dataset.
_DATA_FILE = re.compile(r"data/.*|.*\.(parquet|jsonl?|csv|tsv|txt|arrow|zip|tar)(\.\w+)?")

_Call = Callable[..., Any]  # A method of `HfApi`, by its name, for one repository.


def publish(dataset: DatasetReader, target: str, public: bool, overwrite: bool) -> int:
    """Returns the number of shards sent.

    Args:
      dataset: What to publish.
      target: hf://datasets/ORG/NAME.
      public: Whether a repository that has to be made is public.
      overwrite: Whether other data there may be replaced.
    """
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete
    from huggingface_hub.utils import disable_progress_bars

    repo, revision, path = hub.parse(target)
    if revision or path:
        raise UsageError(f"{target}: publish to the main branch of hf://datasets/ORG/NAME.")
    shards = dataset.manifest.shards
    extras = _extra_files(dataset, repo)
    dataset.require_whole(shards)
    disable_progress_bars()

    def call(method: str, *arguments: Any, **options: Any) -> Any:
        request = functools.partial(getattr(hub.api(), method), repo, repo_type="dataset")
        return hub.call(target, lambda: request(*arguments, **options))

    call("create_repo", private=not public, exist_ok=True)
    present = set(call("list_repo_files"))
    stale = sorted(filter(_DATA_FILE.fullmatch, present - {*map(_path_of, shards), *extras}))
    has_our_card = card.NAME in present and card.CREDIT.encode() in storage.read(
        f"{target}/{card.NAME}"
    )
    in_the_way = stale if has_our_card else stale + sorted(present & extras.keys())
    if in_the_way and not overwrite:
        raise UsageError(
            f"{target} holds other files: {listed(in_the_way, 5)}. Set --overwrite to replace them."
        )

    missing = [shard for shard in shards if _path_of(shard) not in present]
    _upload(dataset, missing, call)
    if missing or stale or not has_our_card:
        changes = [CommitOperationAdd(name, data) for name, data in extras.items()]
        changes += [CommitOperationDelete(name) for name in stale]
        call("create_commit", changes, commit_message="Add the card, vocabulary and manifest")
    return len(missing)


def _path_of(shard: Shard) -> str:
    return f"data/{shard.name.replace('.tfrecord', '')}-{shard.crc32c}.parquet"


def _extra_files(dataset: DatasetReader, repo: str) -> dict[str, bytes]:
    manifest = dataset.manifest
    # The inputs' file names are nobody else's business.
    shared = dataclasses.replace(manifest, inputs=manifest.inputs | {"listed": {}})
    return {
        dataset.tokenizer.file_name: dataset.tokenizer.data,
        names.MANIFEST: to_json(shared),
        card.NAME: card.card(manifest, repo).encode(),
    }


def _upload(dataset: DatasetReader, shards: list[Shard], call: _Call) -> None:
    from huggingface_hub import CommitOperationAdd

    shards_per_commit = max(1, math.ceil(len(shards) / _MAX_COMMITS))
    size = sum(shard.size for shard in shards)
    with (
        tempfile.TemporaryDirectory(prefix="prep-") as folder,
        display.progress_bar("Uploading", size, "B", shown=True) as bar,
    ):
        for start in range(0, len(shards), shards_per_commit):
            additions = []
            for shard in shards[start : start + shards_per_commit]:
                dataset.require_whole([shard], deep=True)
                local_path = f"{folder}/{shard.name}"
                parquet.write(dataset, shard, local_path)
                addition = CommitOperationAdd(_path_of(shard), local_path)
                call("preupload_lfs_files", [addition])
                # It has gone up, unless it is small enough to go with the commit.
                if addition.path_or_fileobj != local_path:
                    os.remove(local_path)
                additions.append(addition)
                bar.update(shard.size)
            call("create_commit", additions, commit_message=f"Add {_path_of(shards[start])}")
