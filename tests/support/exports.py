"""Reads the files of the format `documents` back, with none of our code."""

import json
from pathlib import Path

import pyarrow.parquet as pq


def rows_of(path):
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in path.read_bytes().splitlines()]
    return pq.read_table(path).to_pylist()


def rows_by_split(folder):
    """The rows of each split, in their order."""
    splits = json.loads(Path(folder, "manifest.json").read_text())["splits"]
    return {
        split: [row for shard in shards for row in rows_of(Path(folder, shard["name"]))]
        for split, shards in splits.items()
    }
