"""Keeps the files of our own datasets out of the input."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from prep import storage, urls
from prep.display import printable
from prep.errors import UsageError
from prep.formats import names, ownership

if TYPE_CHECKING:
    from prep.config import Source


def is_ours(path: str, owned_files: Callable[[str], set[str]] = ownership.owned_files) -> bool:
    """Whether it belongs to a dataset of ours, finished or not."""
    folder, name = os.path.split(path)
    if storage.is_hub_or_tfds(path) or urls.is_url(path) or not names.is_dataset_file(name):
        return False
    return name in owned_files(folder)


def is_output(real_path: str, out: str | None) -> bool:
    return bool(out and is_ours(real_path) and ownership.is_same(os.path.dirname(real_path), out))


def as_input(path: str) -> UsageError:
    return UsageError(
        f"{printable(path)} is part of the dataset at --out, so it cannot be an input. "
        "Use another --out."
    )


def without_outputs(sources: Sequence[Source], out: str | None, overwrite: bool) -> list[Source]:
    """Files of the dataset at `out` are skipped where a shell's wildcard named all of them."""
    kept, outputs = [], {}
    for source in sources:
        real_path = storage.real_path(source.path)
        if is_output(real_path, out):
            outputs[os.path.basename(real_path)] = source.path
        else:
            kept.append(source)
    shards = [path for name, path in outputs.items() if names.is_shard(name)]
    if not kept:
        raise as_input(next(iter(shards or outputs.values())))
    if out and shards and overwrite:
        # `prep build * --out .` names them by the way; `prep build out/* a.txt` means them.
        neighbours = (os.path.dirname(storage.absolute(source.path)) for source in kept)
        is_shared = any(ownership.is_same(folder, out) for folder in neighbours)
        if not (is_shared and names.MANIFEST in outputs):
            raise as_input(shards[0])
    return kept
