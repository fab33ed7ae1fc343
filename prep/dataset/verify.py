"""Checks a whole dataset against its manifest and the record contract."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from prep import display, storage
from prep.dataset.manifest import Shard
from prep.dataset.reader import REBUILD, Dataset
from prep.dataset.shard_reader import parsed_batches
from prep.errors import DataError
from prep.records import names as layout
from prep.tokenizers import vocabulary as v
from prep.tokenizers.vocabulary import Vocabulary

_Rules = Iterator[tuple[str, Any]]  # What is wrong, and in which rows of a batch.


def verify(dataset: Dataset, progress: bool) -> None:
    """Raises `DataError` at the first fault."""
    manifest = dataset.manifest
    _check_metadata(dataset)
    total = manifest.counts.records.total()
    with display.progress_bar("Verifying", total, " records", shown=progress) as bar:
        for split, shards in manifest.splits.items():
            tokens = sum(_check_shard(dataset, shard, bar) for shard in shards)
            dataset.require_whole(shards, deep=True)
            found = (sum(shard.records for shard in shards), tokens)
            listed = (manifest.counts.records[split], manifest.counts.tokens[split])
            if found != listed:
                raise DataError(
                    f"{dataset.folder}: {split} holds {found[0]:,} records and {found[1]:,} "
                    f"tokens, but the manifest lists {listed[0]:,} and {listed[1]:,}. {REBUILD}"
                )


def _check_metadata(dataset: Dataset) -> None:
    manifest, folder = dataset.manifest, dataset.folder
    shards = {shard.name for shard in manifest.shards}
    for name in storage.by_name(folder).keys() - shards:
        if name.partition(".tfrecord")[0] in {"train", "test", *manifest.splits} - {name}:
            raise DataError(
                f"{folder}/{name} is not part of the dataset, but trainers would read it. Move it."
            )
    try:
        json.loads(storage.read(f"{folder}/{layout.FEATURES}"))
        info = json.loads(storage.read(f"{folder}/{layout.DATASET_INFO}"))
        lengths = {split["name"]: list(map(int, split["shardLengths"])) for split in info["splits"]}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        lengths = None
    if lengths != {split: [s.records for s in own] for split, own in manifest.splits.items()}:
        raise DataError(f"{folder}: the TFDS metadata is damaged or does not match. {REBUILD}")


def _check_shard(dataset: Dataset, shard: Shard, bar: Any) -> int:
    """Returns its text tokens."""
    settings = dataset.manifest.settings
    seen = tokens = 0
    size = max(1, (1 << 19) // settings["max_encoder_length"])
    for batch in parsed_batches(dataset, shard, size):
        counted: list[int] = []
        if "text" in batch:
            rules = _text_rules(batch["text"], dataset, counted)
        else:
            rules = _row_rules(batch, dataset.vocabulary, settings, counted)
        for fault, rows in rules:
            if np.any(rows):
                index = seen + int(np.nonzero(rows)[0][0])
                raise DataError(f"{dataset.path(shard)}: record {index} {fault}. {REBUILD}")
        seen += len(counted)
        tokens += sum(counted)
        bar.update(len(counted))
    if seen != shard.records:
        raise DataError(
            f"{dataset.path(shard)} has {seen:,} records, not {shard.records:,}. {REBUILD}"
        )
    return tokens


def _text_rules(texts: Any, dataset: Dataset, counted: list[int]) -> _Rules:
    decoded = [text.decode(errors="replace") for text in texts]
    yield "is not UTF-8", [a.encode() != b for a, b in zip(decoded, texts, strict=True)]
    encoded = dataset.tokenizer.encode(decoded)
    counted += map(len, encoded)
    yield "is empty", [not count for count in counted]
    most = dataset.manifest.settings["max_encoder_length"] - 2
    yield "does not fit in a row", [count > most for count in counted]
    special = dataset.vocabulary.having(v.SPECIAL)
    yield "holds a special token", [special[ids].any() for ids in encoded]


def _row_rules(
    batch: dict[str, Any], vocabulary: Vocabulary, settings: dict[str, Any], counted: list[int]
) -> _Rules:
    """Each rule may count on those before it."""
    shown = batch["input_ids"]
    ids, length = shown.copy(), shown.shape[1]
    is_masked = "masked_lm_weights" in batch
    chosen = np.zeros(ids.shape, bool)
    if is_masked:
        weights, places, labels = (batch[f"masked_lm_{k}"] for k in ("weights", "positions", "ids"))
        used = weights == 1
        yield "has no prediction", ~used[:, 0]
        yield "has weights other than ones, then zeros", weights != np.cumprod(used, axis=1)
        yield "has a position outside the row", (places < 0) | (places >= length)
        yield "has positions that do not rise", used[:, 1:] & (np.diff(places) <= 0)
        yield "has unused slots that are not 0", ~used & ((places != 0) | (labels != 0))
        yield "has segment ids that are not 0", batch["segment_ids"]
        yield "has a next sentence label that is not 0", batch["next_sentence_labels"]
        where = (np.nonzero(used)[0], places[used])
        ids[where], chosen[where] = labels[used], True
    outside = (np.minimum(ids, shown) < 0) | (np.maximum(ids, shown) >= len(vocabulary))
    yield "has an id outside the vocabulary", outside
    text = ~vocabulary.having(v.SPECIAL)[ids]
    counted += text.sum(axis=1).tolist()
    yield "has no text", ~text.any(axis=1)
    columns = np.arange(length)
    closing = length - text[:, ::-1].argmax(axis=1)[:, None]
    yield "does not open with [CLS]", ids[:, 0] != vocabulary.cls
    yield (
        "does not close with [SEP]",
        (closing == length) | (columns == closing) & (ids != vocabulary.sep),
    )
    yield "has more than padding after its end", (columns > closing) & (ids != vocabulary.pad)
    inner = (columns > 0) & (columns < closing)
    yield "has a special token in its text", inner & ~text & (ids != vocabulary.sep)
    if not is_masked:
        return
    yield "has a wrong input_mask", batch["input_mask"] != (columns <= closing)
    yield "predicts a special token", chosen & ~text
    drawn = (shown != ids) & (shown != vocabulary.mask)
    yield "shows a reserved id in place of a token", drawn & vocabulary.having(v.RESERVED)[shown]
    if settings["masking"] != "token":
        starts = vocabulary.having(v.STARTS_WORD)[ids] | ~text | np.roll(~text, 1, axis=1)
        words = np.cumsum(starts.ravel())
        sizes, hits = np.bincount(words), np.bincount(words, chosen.ravel())
        longest = min(v.LONGEST_WHOLE_WORD, settings["max_predictions_per_seq"])
        partly = (hits > 0) & (hits < sizes) & (sizes <= longest)
        yield "masks part of a word", partly[words].reshape(ids.shape)
