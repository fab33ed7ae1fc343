"""A feed from a built dataset, in any format."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from prep import storage
from prep.config import Config
from prep.dataset.manifest import Shard, features_of
from prep.dataset.reader import Dataset
from prep.errors import UsageError
from prep.loader.feed import Feed, Host, read_files
from prep.records import graph as records
from prep.tokenizers import compatibility, loading
from prep.transforms.graph_packing import RowMaker

_CHECKSUM_UP_TO = 4 << 30  # Bytes of a host's local shards. More would hold up the start.
_MASKING = ("max_predictions_per_seq", "masked_lm_prob", "masking")


def _share(shards: Sequence[Shard], first: int, last: int) -> Iterator[tuple[Shard, int, int]]:
    """Records [first, last) of a split, as (shard, records to skip, records to take)."""
    start = 0
    for shard in shards:
        low, high = max(first - start, 0), min(last - start, shard.records)
        if low < high:
            yield shard, low, high - low
        start += shard.records


def _settle(dataset: Dataset, options: dict[str, Any]) -> tuple[Config, Config]:
    """The dataset's own settings, and those with the caller's options laid over them."""
    settings = dataset.manifest.settings
    stored = {name: settings[name] for name in ("max_encoder_length", *_MASKING)}
    if unused := sorted(options.keys() - stored.keys() - {"tokenizer"}):
        raise UsageError(f"{dataset.folder} is built already, so {unused[0]} does not apply.")
    if "tokenizer" in options:
        name = str(options["tokenizer"])
        if loading.load(name).data != dataset.tokenizer.data:
            raise UsageError(
                f"{dataset.folder} was built with another tokenizer than {name}. "
                f"Use its own, {dataset.tokenizer.label}."
            )
    own, length = Config(**stored), options.get("max_encoder_length")
    if length not in (None, own.max_encoder_length):
        if dataset.manifest.format != "text":
            raise UsageError(
                f"{dataset.folder} has rows of {own.max_encoder_length} tokens, not {length}. "
                "Use that max_encoder_length, or build it again."
            )
        del stored["max_predictions_per_seq"]
    return own, Config(**stored | {k: v for k, v in options.items() if k != "tokenizer"})


def feed(
    folder: str, split: str, host: Host, training: bool, remask: bool, options: dict[str, Any]
) -> Feed:
    """Each host takes an equal run of the split's records, however few the shards."""
    dataset = Dataset(folder)
    shards, manifest = dataset.shards(split), dataset.manifest
    stored, config = _settle(dataset, options)
    compatibility.require_mask(dataset.tokenizer.label, dataset.vocabulary.mask)
    total = sum(shard.records for shard in shards)
    if training and total < host.of:
        raise UsageError(f"{folder} has {total} record(s) in {split}: too few for {host.of} hosts.")
    first, last = (total * number // host.of for number in (host.number, host.number + 1))
    share = list(_share(shards, first, last))
    own = [shard for shard, _, _ in share]
    dataset.require_whole(shards)
    if not storage.is_remote(folder) and sum(shard.size for shard in own) <= _CHECKSUM_UP_TO:
        dataset.require_whole(own, deep=True)
    share = share or [(shards[0], 0, 0)]
    columns = (
        [storage.absolute(dataset.path(shard)) for shard, _, _ in share],
        np.array([span for _, *span in share], np.int64),
    )

    def read(path: tf.Tensor, span: tf.Tensor) -> tf.data.Dataset:
        ahead = 8 << 20 if storage.is_remote(folder) else None
        return tf.data.TFRecordDataset(path, buffer_size=ahead).skip(span[0]).take(span[1])

    maker = None
    if manifest.format == "text":
        maker = RowMaker(dataset.tokenizer, dataset.vocabulary, config.max_encoder_length)

    def decode(serialised: tf.Tensor) -> tf.Tensor | dict[str, tf.Tensor]:
        batch = records.parse(serialised, features_of(manifest))
        if maker:
            return maker.each(batch["text"])
        if manifest.format == "tokens":
            return batch["input_ids"]
        return records.unmasked(batch) if remask or config != stored else batch

    shortfall = -(-total // host.of) - (last - first)
    return Feed(
        config, dataset.vocabulary, lambda seed: read_files(columns, read, seed), decode, shortfall
    )
