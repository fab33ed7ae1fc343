"""Records decoded for people to read."""

import itertools
from collections.abc import Iterator
from typing import Any

from prep.dataset.reader import Dataset
from prep.dataset.shard_reader import parsed_batches
from prep.display import printable

_HIGHLIGHT, _PLAIN = "\x1b[1;33m", "\x1b[0m"


def show(dataset: Dataset, split: str, count: int, colour: bool) -> Iterator[str]:
    """A masked stretch appears as {what the model sees => its label}."""
    rows = (
        {name: values[index] for name, values in batch.items()}
        for shard in dataset.shards(split)
        for batch in parsed_batches(dataset, shard, size=min(count, 256))
        for index in range(len(next(iter(batch.values()))))
    )
    for number, row in enumerate(itertools.islice(rows, count)):
        if "text" in row:
            yield f"{split} record {number}\n{printable(row['text'].decode(errors='replace'))}"
        else:
            yield f"{split} record {number}: {_tokens(dataset, row, colour)}"


def _tokens(dataset: Dataset, row: dict[str, Any], colour: bool) -> str:
    ids = row["input_ids"].tolist()
    used = int(row["masked_lm_weights"].sum()) if "masked_lm_weights" in row else 0
    labels = {int(row["masked_lm_positions"][i]): int(row["masked_lm_ids"][i]) for i in range(used)}
    total = len(ids)
    while len(ids) > 1 and ids[-1] == dataset.vocabulary.pad:
        ids.pop()
    ids += [dataset.vocabulary.sep] * (ids[-1] != dataset.vocabulary.sep and len(ids) < total)
    parts = []
    for is_masked, group in itertools.groupby(range(len(ids)), labels.__contains__):
        places = list(group)
        shown = _text(dataset, [ids[place] for place in places])
        if is_masked:
            label = _text(dataset, [labels[place] for place in places])
            pair = f"{{{shown.strip()} => {label.strip()}}}"
            shown = " " * label.startswith(" ") + (
                f"{_HIGHLIGHT}{pair}{_PLAIN}" if colour else pair
            )
        parts.append(shown)
    predicted = f", {used} predicted, as {{input => label}}" if used else ""
    return f"{len(ids)} of {total} positions{predicted}\n{''.join(parts).strip()}"


def _text(dataset: Dataset, ids: list[int]) -> str:
    tokenizer, vocabulary = dataset.tokenizer, dataset.vocabulary
    marks = set(vocabulary.special_ids.values())
    text = ""
    for is_mark, group in itertools.groupby(ids, marks.__contains__):
        own = list(group)
        if is_mark:
            text += "".join(f" {tokenizer.names[index]}" for index in own)
        else:
            starts_word = tokenizer.piece(tokenizer.names[own[0]]).starts_word
            text += " " * starts_word + tokenizer.decode(own).removeprefix(" ")
    return printable(text)
