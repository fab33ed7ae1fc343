"""Records and dropped documents, for people to read."""

import itertools
from collections.abc import Iterator

from prep.cli.browsing import Found, Record
from prep.dataset.reader import DatasetReader
from prep.dataset.trace import Trace
from prep.display import printable

_HIGHLIGHT, _PLAIN = "\x1b[1;33m", "\x1b[0m"


def describe_record(dataset: DatasetReader, found: Found, colour: bool) -> str:
    """A masked stretch shows as {what the model sees => label}. Its documents follow, in order."""
    heading = f"{found.split} record {found.number}"
    if dataset.record_format.holds_documents:
        heading += printable(
            f": id {found.record['id'].decode()}, of {found.record['source'].decode()}"
        )
    if dataset.record_format.holds_text:
        shown = f"{heading}\n{printable(found.record['text'].decode(errors='replace'))}"
    else:
        shown = f"{heading}: {_describe_row(dataset, found.record, colour)}"
    return "\n".join([shown, *(f"  from {place}" for place in found.places)])


def describe_dropped(dataset: DatasetReader, count: int) -> Iterator[str]:
    """For each reason, its count and up to so many examples."""
    trace = Trace(dataset)
    examples = trace.dropped() if trace.exists else {}
    dropped = dataset.manifest.counts.dropped
    for reason in sorted({*+dropped, *examples}):
        lines = [printable(f"{reason} ({dropped[reason]:,})" if dropped[reason] else reason)]
        for example, survivor in examples.get(reason, [])[:count]:
            lines += [f"  {trace.place(example.id)}", f"    {printable(example.text)}"]
            if survivor:
                lines += [
                    f"    kept: {trace.place(survivor.id)}",
                    f"    {printable(survivor.text)}",
                ]
        yield "\n".join(lines)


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
