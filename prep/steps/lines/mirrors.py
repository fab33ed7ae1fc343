"""Keeps `max_line_repeats` from taking a text out of all its copies, where `dedup` would leave one.

An article in 150 mirrors and a long footer on 150 pages look alike: many lines in common, and a few
of each document's own. So the rules lose nothing in either case. Documents with next to no text of
their own count as one. Of those that are mostly repeated lines, the first keeps them.
"""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from prep.corpus.store import tables
from prep.corpus.store.tables import PassResult, Rows, Table
from prep.steps.dedup import near
from prep.steps.lines import line_counts
from prep.steps.lines.line_counts import SIZE_BITS, SPARED
from prep.steps.matcher import StoredCorpus, WantedDocuments

_MIN_SHARE_OF_MIRROR = 0.3  # Of its text, in repeated lines. With less, it is not looked at.
_MAX_OWN_SHINGLES = 20
_MIN_SHARE_TO_KEEP, _MIN_CHARACTERS_TO_KEEP = 0.7, 200


def sparing_texts(
    repeats: Table, max_repeats: int, finds_near: bool, corpus: StoredCorpus
) -> Table:
    """`repeats`, as `line_counts.in_many_documents` gives them, under the two rules."""
    suspects, _ = corpus.over_documents("suspects", "Looking for mirrors", _suspects, repeats)
    if not suspects:
        return repeats
    if finds_near:
        keys, _ = corpus.over_documents("mirror-keys", "Looking for mirrors", _near_keys, suspects)
        if copies := near.duplicates(keys, corpus, _MAX_OWN_SHINGLES).table:
            relabel = functools.partial(_by_survivor, repeats=repeats, copies=copies)
            made_from = tables.checksums([*repeats, *copies])
            lines, _ = corpus.passes.once("mirrors", "Joining mirrors", relabel, made_from)
            repeats = suspects = line_counts.in_many_documents(lines, max_repeats, corpus)
    claims, _ = corpus.over_documents("claims", "Looking for mirrors", _claims, suspects)
    spared, _ = corpus.passes.over_keys("spared", "Sparing texts", _first_claims, claims)
    return [*repeats, *spared]


def _mostly_repeated(
    chosen: Iterator[WantedDocuments], min_share: float, min_characters: int
) -> Iterator[tuple[list[int], list[int], list[int], list[int]]]:
    """The four columns of the rows of each document with so much in repeated lines."""
    for batch, rows in chosen:
        for document, lines in zip(batch, rows, strict=True):
            repeated = sum(span % (1 << SIZE_BITS) for span, _, _ in lines)
            if repeated >= max(min_share * sum(map(len, document.chunks())), min_characters):
                spans, counts, hashes = map(list, zip(*lines, strict=True))
                yield [document.serial] * len(lines), spans, counts, hashes


def _suspects(stem: str, chosen: Iterator[WantedDocuments]) -> PassResult:
    writer = tables.TableWriter(stem)
    for columns in _mostly_repeated(chosen, _MIN_SHARE_OF_MIRROR, 0):
        writer.add(*columns)
    return writer.finish(), {}


def _claims(stem: str, chosen: Iterator[WantedDocuments]) -> PassResult:
    """Rows (line, serial, span) of the documents that would be left with little."""
    writer = tables.TableWriter(stem)
    for serials, spans, _, lines in _mostly_repeated(
        chosen, _MIN_SHARE_TO_KEEP, _MIN_CHARACTERS_TO_KEEP
    ):
        writer.add(lines, serials, spans)
    return writer.finish(), {}


def _first_claims(stem: str, read: Callable[[], Iterator[Rows]]) -> PassResult:
    writer, previous = tables.TableWriter(stem), None
    for rows in read():
        line, serial, span = rows[tables.starts_of_groups(rows[:, :1], previous)].T
        writer.add(serial, span, np.full_like(line, SPARED), line)
        previous = rows[-1, :1]
    return writer.finish(), {}


def _near_keys(stem: str, chosen: Iterator[WantedDocuments]) -> PassResult:
    writer = tables.TableWriter(stem)
    for batch, _ in chosen:
        near.add_keys(batch, writer)
    return writer.finish(), {}


def _by_survivor(stem: str, repeats: Table, copies: Table) -> PassResult:
    """Rows as `line_counts.add_rows` writes them, in which each copy counts as its survivor."""
    writer = tables.TableWriter(stem)
    for rows in tables.read(repeats):
        serial, span, _, line = rows.T
        identity = serial.copy()
        for pairs in tables.read(copies, int(serial[0]), int(serial[-1])):
            nearest = pairs.take(pairs[:, 0].searchsorted(serial), axis=0, mode="clip")
            np.copyto(identity, nearest[:, 1], where=nearest[:, 0] == serial)
        writer.add(line, identity, serial, span)
    return writer.finish(), {}
