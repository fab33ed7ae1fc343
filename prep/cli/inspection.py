"""Records decoded for people to read."""

import itertools
from collections.abc import Iterator
from typing import Any

from prep.dataset.reader import DatasetReader
from prep.display import printable

_HIGHLIGHT, _PLAIN = "\x1b[1;33m", "\x1b[0m"
_MAX_BATCH_RECORDS = 256

Record = dict[str, Any]


def describe_records(dataset: DatasetReader, split: str, count: int, colour: bool) -> Iterator[str]:
    """The first records of a split. A masked stretch shows as {what the model sees => label}."""
    records = _records(dataset, split, batch_size=min(count, _MAX_BATCH_RECORDS))
    for number, record in enumerate(itertools.islice(records, count)):
        if dataset.record_format.holds_text:
            yield f"{split} record {number}\n{printable(record['text'].decode(errors='replace'))}"
        else:
            yield f"{split} record {number}: {_describe_row(dataset, record, colour)}"


def _records(dataset: DatasetReader, split: str, batch_size: int) -> Iterator[Record]:
    for shard in dataset.shards(split):
        for batch in dataset.batches(shard, batch_size):
            for values in zip(*batch.values(), strict=True):
                yield dict(zip(batch, values, strict=True))


def _describe_row(dataset: DatasetReader, record: Record, colour: bool) -> str:
    length = dataset.record_format.length
    ids = dataset.vocabulary.row_layout(length).without_padding(record["input_ids"].tolist())
    labels = {}
    if dataset.record_format.is_masked:
        is_used = record["masked_lm_weights"] > 0
        positions, own = record["masked_lm_positions"][is_used], record["masked_lm_ids"][is_used]
        labels = dict(zip(positions.tolist(), own.tolist(), strict=True))

    stretches = []
    for is_predicted, group in itertools.groupby(range(len(ids)), lambda place: place in labels):
        places = list(group)
        shown = _text(dataset, [ids[place] for place in places])
        if is_predicted:
            shown = _prediction(shown, _text(dataset, [labels[place] for place in places]), colour)
        stretches.append(shown)
    heading = f"{len(ids)} of {length} positions"
    if labels:
        heading += f", {len(labels)} predicted, as {{input => label}}"
    return f"{heading}\n{''.join(stretches).strip()}"


def _prediction(shown: str, label: str, colour: bool) -> str:
    pair = f"{{{shown.strip()} => {label.strip()}}}"
    if colour:
        pair = f"{_HIGHLIGHT}{pair}{_PLAIN}"
    return f" {pair}" if label.startswith(" ") else pair


def _text(dataset: DatasetReader, ids: list[int]) -> str:
    """With special tokens by their names, and a space before it if it starts a word."""
    tokenizer = dataset.tokenizer
    special = set(dataset.vocabulary.special_ids.values())
    parts = []
    for is_special, group in itertools.groupby(ids, lambda index: index in special):
        own = list(group)
        if is_special:
            parts += [f" {tokenizer.names[index]}" for index in own]
            continue
        if tokenizer.piece(tokenizer.names[own[0]]).starts_word:
            parts.append(" ")
        parts.append(tokenizer.decode(own).removeprefix(" "))
    return printable("".join(parts))
