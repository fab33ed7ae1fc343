"""The passes that read the inputs of `exclude`, and index what identifies each item."""

import dataclasses
import functools
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from prep import storage
from prep.corpus import hashing
from prep.corpus.batches import in_batches
from prep.corpus.document import Document
from prep.corpus.funnel import Funnel
from prep.corpus.store import blocks, lookups, tables
from prep.corpus.store.blocks import BlockFile
from prep.corpus.store.tables import Integers, PassResult, Rows, Table
from prep.corpus.words import SENTENCE_ENDS
from prep.counts import Counts
from prep.engine.clean import reading, side_inputs
from prep.engine.clean.recipe import Recipe
from prep.engine.clean.stored import CorpusUnit
from prep.errors import DataError, UsageError
from prep.inputs import file_names, units
from prep.inputs.find.discovery import InputFiles
from prep.inputs.read.formats import PLAIN_TEXT
from prep.inputs.read.read_state import ReadSettings
from prep.runners.keys import hash_key
from prep.runners.passes import Passes
from prep.serialise import from_plain, to_plain
from prep.steps.decontamination import item_counts, item_pieces, item_search
from prep.steps.quality import c4
from prep.steps.quality.steps import Quality

_MAX_INPUTS = 1 << item_pieces.INPUT_BITS
_MIN_SHARE_OF_SENTENCES = 0.6


class _StoredItems(NamedTuple):
    """The file that holds the items of one unit of the excluded inputs, with its key and size."""

    file: BlockFile
    key: str
    size: int


def with_index(
    recipe: Recipe, step_name: str, excluded: InputFiles, key: str, passes: Passes, counts: Counts
) -> Recipe:
    """Indexes the excluded inputs of one step. Returns the recipe with that index in the step.

    `key` is a digest of those inputs' content. Each input's number of items is added to `counts`.
    """
    names = sorted({file.group for file in excluded.files})
    if len(names) > _MAX_INPUTS:
        raise UsageError(
            f"exclude names more inputs than the limit of {_MAX_INPUTS:,}. Name their folder."
        )
    read_only_recipe = Recipe(
        ReadSettings(memory=recipe.read.memory, spool_folder=recipe.read.spool_folder), 0
    )
    planned = [
        CorpusUnit(unit, hash_key(key, unit.index)) for unit in units.plan_units(excluded.files)
    ]
    spans, notes = passes.over_units(
        "excluded", "Reading what is excluded", _store_items, planned, read_only_recipe, names
    )
    read_counts = Counts()
    read_counts += excluded.counts
    for note in notes:
        read_counts += from_plain(Counts, note["counts"])
    _check_size(sum(note["words"] for note in notes))
    side_inputs.refuse_unread_files("exclude", read_counts)
    for name in names:
        if not read_counts.excluded_items[name]:
            raise DataError(f"exclude: no text was found in {name}. Check it, or leave it out.")
    counts.excluded_items |= read_counts.excluded_items

    input_sizes = [read_counts.excluded_items[name] for name in names]
    shared, _ = passes.over_keys(
        "templates", "Finding templates", _shared_spans, spans, input_sizes
    )
    stored = [
        _StoredItems(passes.block_file(note["file"]), hash_key(key, note["file"]), unit.size)
        for unit, note in zip(planned, notes, strict=True)
    ]
    # An earlier build may have cleaned the input, so the usual rules count too.
    in_this_build = (step.all_line_rules for step in recipe.steps_of_type(Quality))
    line_rules = sorted(set(c4.USUAL_LINE_RULES).union(*in_this_build))
    index, notes = passes.over_units(
        "item-index", "Indexing", functools.partial(_index_items, shared=shared), stored, line_rules
    )
    for note in notes:
        counts.short_excluded_items.update(
            {names[number]: count for number, count in note["unchecked"]}
        )
    list_all = functools.partial(_list_items, stored=stored)
    items, _ = passes.once(
        "items", "Listing items", list_all, [unit_items.key for unit_items in stored]
    )
    checksums = tables.checksums([*index, *items])
    add_index = functools.partial(
        dataclasses.replace, index=index, items=items, checksums=checksums, input_names=names
    )
    return recipe.map_steps(add_index, only=step_name)


def _store_items(stem: str, unit: CorpusUnit, recipe: Recipe, names: Sequence[str]) -> PassResult:
    """Stores the items, and lists their spans. A long item is stored a chunk at a time."""
    numbers = {name: number for number, name in enumerate(names)}
    spans, funnel, words, path = tables.TableWriter(stem), Funnel(), 0, f"{stem}.items"
    with side_inputs.blamed_on("exclude"), storage.writing(path) as file:
        writer = blocks.BlockWriter(file)
        work_items = reading.read_work_items(recipe, unit.unit.parts, funnel)
        batches = (
            batch for work_item in work_items for batch in reading.raw_batches(work_item, funnel)
        )
        documents = itertools.chain.from_iterable(batches)
        for batch in in_batches(
            item for document in documents for item in _split_into_items(document)
        ):
            funnel.counts.excluded_items.update(item.file.group for item in batch)
            keys = np.array([_item_key(item, numbers) for item in batch], np.uint64)
            parts = itertools.chain(
                [(batch.texts.strings, keys)],
                (([chunk], keys[-1:]) for chunk in batch.rests.values[-1]),
            )
            for number, (texts, part_keys) in enumerate(parts):
                items = item_pieces.Items(texts, part_keys)
                spans.add(*items.spans())
                words += items.word_count
                _check_size(words)
                columns = {"texts": texts, "keys": part_keys, "is_further_chunk": [number > 0]}
                writer.add(columns, len(texts))  # type: ignore[arg-type]
        saved = writer.finish(os.path.basename(path))
    notes = {"counts": to_plain(funnel.counts), "words": words, "file": saved}
    return spans.finish(), notes | {"files": {saved.path: saved.checksum}}


def _split_into_items(document: Document) -> list[Document]:
    """Splits a document into items: its lines, if it is plain text with a sentence on each."""
    lines = document.text.strip().splitlines()
    is_plain = file_names.format_of(document.id.member or document.id.file) in (None, PLAIN_TEXT)
    sentences = sum(line.rstrip(" \"')\u201d").endswith(SENTENCE_ENDS) for line in lines)
    if is_plain and not document.rest and sentences > _MIN_SHARE_OF_SENTENCES * len(lines):
        return [document._replace(text=line) for line in lines if line.strip()]
    return [document]


def _item_key(item: Document, input_numbers: Mapping[str, int]) -> int:
    return item_pieces.key_of(hashing.hash_text(item.chunks()), input_numbers[item.file.group])


def _read_items(stored: _StoredItems) -> Iterator[tuple[list[str], Integers, bool]]:
    """Yields each batch's texts and keys, and whether it is a further chunk of a long item."""
    for block in blocks.BlockReader(stored.file).blocks():
        yield block["texts"], block["keys"], block["is_further_chunk"][0]


def _shared_spans(
    stem: str, read: Callable[[], Iterator[Rows]], input_sizes: Sequence[int]
) -> PassResult:
    """Finds the spans that many items share. Turns rows (span, item's key) into `Sharing` rows.

    An item that several inputs have counts once. A span that only one item of an input has is no
    share of that input: each language of a benchmark may be an input of its own.
    """
    input_bits = np.uint64(item_pieces.INPUT_BITS)
    by_text = (np.column_stack([rows[:, 0], rows[:, 1] >> input_bits]) for rows in read())
    shared = lookups.KeyCounts(by_text, item_pieces.MAX_UNSHARED_ITEMS)
    holders: Counter[int] = Counter()  # By a span's place among the shared ones, and then an input.
    for rows in read() if len(shared) else ():
        spans, keys = rows[shared.look_up(rows[:, 0]) > 0].T
        inputs = (keys % np.uint64(_MAX_INPUTS)).astype(np.intp)
        pairs = shared.keys.searchsorted(spans) * _MAX_INPUTS + inputs
        distinct, counts = np.unique(pairs, return_counts=True)
        holders.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
    shares = [0] * len(shared)
    for pair, count in holders.items():
        place, number = divmod(pair, _MAX_INPUTS)
        if count > 1:
            shares[place] = max(
                shares[place], count * item_pieces.SHARE_SCALE // input_sizes[number]
            )
    writer = tables.TableWriter(stem)
    writer.add(shared.keys, shared.counts, shares)
    return writer.finish(), {}


def _index_items(
    stem: str, stored: _StoredItems, line_rules: Sequence[c4.LineRules], shared: Table
) -> PassResult:
    """Writes the index rows of one unit's items. Notes, by input, how many cannot be found."""
    rows = np.concatenate([np.empty((0, 3), np.uint64), *tables.read(shared)])
    sharing = item_pieces.Sharing(*map(np.ascontiguousarray, rows.T))
    writer = tables.TableWriter(stem)
    unchecked: Counter[int] = Counter()
    for texts, keys, is_further_chunk in _read_items(stored):
        inputs = np.array(list(map(item_counts.input_of, keys.tolist())))
        can_be_found = item_pieces.Items(texts, keys).add_index_rows(sharing, line_rules, writer)
        if not is_further_chunk:
            unchecked.update(inputs[~can_be_found].tolist())
    return writer.finish(), {"unchecked": sorted(unchecked.items())}


def _list_items(stem: str, stored: Sequence[_StoredItems]) -> PassResult:
    """Writes a row (key, number) for each item. Items with the same text have the same key."""
    writer, count = tables.TableWriter(stem), 0
    for _, keys, is_further_chunk in itertools.chain.from_iterable(map(_read_items, stored)):
        if not is_further_chunk:
            writer.add(keys, range(count, count + len(keys)))
            count += len(keys)
    return writer.finish(), {}


def _check_size(words: int) -> None:
    if words > item_search.MAX_WORDS:
        raise UsageError(
            f"exclude holds more words than the limit of {item_search.MAX_WORDS:,}. Exclude "
            "only the splits that you evaluate on. To keep a large test set apart, give it "
            "`split: test` and use --dedup near."
        )
