"""Indexes excluded items also as our own steps leave them, in this build or in an earlier one.

What identifies an item is decided on the item as it is written, and then carried through the edit.
Items that differ only in their addresses are alike once masked, and would pass for a template.
"""

import functools
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from prep.corpus.changes import Replacement, apply_replacements
from prep.corpus.letters import Letters, Places
from prep.corpus.store import tables
from prep.steps.decontamination.item_index import RUN_LETTERS, ItemFields, Pieces
from prep.steps.pii import personal_data
from prep.steps.quality import c4

FindReplacements = Callable[[str], Sequence[Replacement]]


def add_index_rows(
    fields: ItemFields,
    pieces: Pieces,
    line_rules: Sequence[c4.LineRules],
    writer: tables.TableWriter,
) -> None:
    """Writes the rows of the masked items, and of those from which C4's rules take something."""
    versions = [(fields, pieces)]
    if masked := _edited(fields, pieces, personal_data.masks_in):
        masked_fields, moved = masked
        growth = moved.ends - moved.starts - (pieces.ends - pieces.starts)
        moved = moved._replace(sizes=moved.sizes + growth).only(moved.starts < moved.ends)
        moved = _with_whole_slots(masked_fields, moved)
        masked_fields.add_runs(moved, writer)
        masked_fields.add_short_pieces(moved, writer)
        versions.append((masked_fields, moved))
    for version, rules in itertools.product(versions, line_rules):
        # The sizes stay, so that only the runs across a gap are new rows.
        if cut := _edited(*version, functools.partial(_c4_cuts, rules)):
            cut_fields, left = cut
            cut_fields.add_runs(left.only(~left.is_slot), writer)


def _c4_cuts(line_rules: c4.LineRules, text: str) -> list[Replacement]:
    """Returns what C4's rules cut out of a text.

    A single line is kept or removed whole, so only its citation marks matter.
    """
    return c4.cuts(text, line_rules) if "\n" in text or "[" in text else []


def _edited(
    fields: ItemFields, pieces: Pieces, edit: FindReplacements
) -> tuple[ItemFields, Pieces] | None:
    """Returns the edited items and where their pieces then lie; None if no item changes.

    Items that the edit does not change become empty.
    """
    replacements = list(map(edit, fields.texts))
    changed = set(fields.items[list(map(bool, replacements))].tolist())
    if not changed:
        return None
    texts, first_parts = [], []
    old_parts: list[str] = []
    new_parts: list[str] = []
    for text, item, text_replacements in zip(
        fields.texts, fields.items.tolist(), replacements, strict=True
    ):
        text = text if item in changed else ""
        texts.append(apply_replacements(text, text_replacements))
        first_parts.append(len(old_parts))
        position = 0
        for start, end, new in [*text_replacements, Replacement(len(text), len(text), "")]:
            old_parts += [text[position:start], text[start:end]]
            new_parts += [text[position:start], new]
            position = end
    edited = ItemFields(texts, fields.items, fields.keys)
    old_bounds, new_bounds = Letters(old_parts).text_bounds, Letters(new_parts).text_bounds
    owners = fields.letters.owners(pieces.starts)
    first_part = np.take(first_parts, owners)
    low, high = edited.starts[owners], edited.ends[owners]

    def moved(places: Places, is_end: bool) -> Places:
        """Maps letter positions from the old texts to the new ones.

        Kept and replaced parts alternate. A piece takes in any replacement that it touches.
        """
        old = places - fields.starts[owners] + old_bounds[first_part]
        parts = old_bounds.searchsorted(old, "left" if is_end else "right") - 1
        parts = parts.clip(0, len(old_parts) - 1)
        kept = new_bounds[parts] + old - old_bounds[parts]
        new = np.where(parts % 2, new_bounds[parts + is_end], kept)
        return np.asarray(np.clip(new - new_bounds[first_part] + low, low, high))

    starts, ends = moved(pieces.starts, is_end=False), moved(pieces.ends, is_end=True)
    return edited, pieces._replace(starts=starts, ends=ends)


def _with_whole_slots(fields: ItemFields, pieces: Pieces) -> Pieces:
    """Extends into its template each slot that masking has made shorter than a run."""
    starts, ends, sizes, is_slot = pieces
    owners = fields.letters.owners(starts)
    is_short = is_slot & (ends - starts < RUN_LETTERS)
    ends = np.where(is_short, np.minimum(starts + RUN_LETTERS, fields.ends[owners]), ends)
    starts = np.where(is_short, np.maximum(ends - RUN_LETTERS, fields.starts[owners]), starts)
    sizes = np.where(is_short, RUN_LETTERS, sizes)
    return Pieces(starts, ends, sizes, is_slot & (ends - starts >= RUN_LETTERS))
