"""Discards matches that are only common phrases, and counts the excluded items that were found."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from prep.corpus.store import lookups, tables
from prep.corpus.store.row_ranges import RowRange
from prep.corpus.store.tables import Integers, PassResult, Rows, Table
from prep.runners import split_keys
from prep.runners.passes import Passes
from prep.steps.decontamination.item_pieces import INPUT_BITS
from prep.steps.decontamination.item_search import CERTAIN

# A phrase that more distinct documents have is part of the language, as Brown et al. 2020 judged.
_MAX_DOCUMENTS_OF_PHRASE = 10


def input_of(item_key: int) -> int:
    """Returns the number of the excluded input that an item came from."""
    return item_key % (1 << INPUT_BITS)


def true_matches(matches: Table, passes: Passes) -> tuple[Table, Table]:
    """Returns the matches whose phrases are not common, and a table of the items in those.

    A match is a row (phrase, document's digest, has a mask, serial, ..., item). It loses its first
    three columns.
    """
    title = "Judging matches"
    pieces = split_keys.over_pieces(passes, "commonest-phrases", title, matches, _survey_phrase)
    known = [
        phrase
        for phrase, notes in pieces.items()
        if _is_common(
            phrase,
            split_keys.total_values(notes),
            len({item for note in notes for item in note["masked_items"]}),
        )
    ]
    kept, notes = passes.over_keys(
        "quotations", title, _drop_common_phrases, matches, list(pieces), known, splits_keys=True
    )
    return kept, passes.further_table("found", notes)


def _is_common(phrase: int, documents: int, masked_items: int) -> bool:
    """A masked phrase stands for a different one in each item that has it, so it may be in more."""
    return phrase != CERTAIN and documents > _MAX_DOCUMENTS_OF_PHRASE * max(masked_items, 1)


def _masked_items(stretches: Iterable[Rows], phrases: Integers) -> set[tuple[int, int]]:
    """Returns (phrase, item) for the items in which any of these phrases has a mask."""
    masked: set[tuple[int, int]] = set()
    for rows in stretches:
        masked_rows = rows[
            (rows[:, 2] > 0) & (rows[:, 0] != CERTAIN) & np.isin(rows[:, 0], phrases)
        ]
        masked.update(zip(masked_rows[:, 0].tolist(), masked_rows[:, -1].tolist(), strict=True))
    return masked


def _survey_phrase(stem: str, piece: RowRange) -> PassResult:
    """Notes the documents and the masked items in a piece of one phrase's matches."""
    _, note = split_keys.count_values(stem, piece)
    masked = _masked_items(piece(), tables.cells_of(piece.start)[:1])
    return (), note | {"masked_items": sorted(item for _, item in masked)}


def _drop_common_phrases(
    stem: str, read: RowRange, shared: Sequence[int], common_shared: Sequence[int]
) -> PassResult:
    """`shared` are the phrases that several tasks have, which are judged already."""
    frequent = lookups.KeyCounts(read(), _MAX_DOCUMENTS_OF_PHRASE)
    masked = _masked_items(read(), frequent.keys) if len(frequent) else set()
    items = Counter(phrase for phrase, _ in masked)
    counted = zip(frequent.keys.tolist(), frequent.counts.tolist(), strict=True)
    own = {phrase for phrase, documents in counted if _is_common(phrase, documents, items[phrase])}
    common = np.array([*own.difference(shared), *common_shared], np.uint64)
    writer, found = tables.TableWriter(stem), tables.TableWriter(f"{stem}-found")
    for rows in read():
        kept = rows[~np.isin(rows[:, 0], common), 3:]
        writer.add(*kept.T)
        found.add(np.unique(kept[:, -1]))
    return writer.finish(), {"tables": {"found": found.finish()}}


def count_found_items(stem: str, found: Table, items: Table) -> PassResult:
    """Counts, for each input's number, its items whose keys are in `found`.

    Neither table has more keys than there are items, whatever the size of the corpus.
    """
    keys = np.concatenate([np.empty((0, 1), np.uint64), *tables.read(found)])[:, 0]
    found_by_input: Counter[int] = Counter()
    for rows in tables.read(items):
        found_by_input.update(map(input_of, rows[np.isin(rows[:, 0], keys), 0].tolist()))
    return (), {"found": sorted(found_by_input.items())}
