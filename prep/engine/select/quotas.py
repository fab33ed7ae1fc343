"""Fills the quotas of a token budget: chooses which copies of which documents are written.

Each copy has a draw in [0, 1). The candidates are those whose draws are below a rate, and only they
are tokenised. They are then taken in the order of their draws, while they fit their stratum's share
of the budget. A stratum is a source or a language.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from prep.corpus import hashing
from prep.corpus.store import tables
from prep.corpus.store.tables import Integers, Rows

_DRAW_BITS = 53  # Those that a float holds.
_GOOD_FILL = 0.99  # Short of this, what one stratum leaves goes to any document that fits.


def document_draws(serials: Integers, seed: int) -> NDArray[np.float64]:
    """Returns a number in [0, 1) for each document, fixed by its serial number and the seed."""
    hashes = hashing.mix_bits(hashing.mix_bits(serials) ^ np.uint64(seed))
    return (hashes >> np.uint64(64 - _DRAW_BITS)) / 2**_DRAW_BITS


def copy_draws(document_draw: float, copies: int, rate: float) -> Iterator[int]:
    """Yields the draws of a document's copies that are below the rate, as integer sort keys.

    They are evenly spaced, so a sample has few repeats.
    """
    count = min(copies, math.ceil(rate * copies - document_draw))
    return (int((copy + document_draw) / copies * 2**_DRAW_BITS) for copy in range(count))


def fill(
    read: Callable[[], Iterator[Rows]],
    quotas: Sequence[int],
    lends_leftovers: bool,
    writer: tables.TableWriter,
) -> list[int]:
    """Writes a row (serial, draw) for each copy that is taken, and returns each stratum's tokens.

    Args:
      read: Gives the candidates, as sorted rows (draw, serial, tokens, stratum).
      quotas: Each stratum's tokens.
      lends_leftovers: Whether what one stratum cannot use may go to another.
      writer: Receives the rows.
    """
    budget = sum(quotas)
    within_quotas = sum(int(rows[:, 2].sum()) for rows in _first_fit(read(), quotas, spare=0))
    is_underfilled = within_quotas < _GOOD_FILL * budget
    spare = budget - within_quotas if lends_leftovers and is_underfilled else 0
    tokens = np.zeros(len(quotas), np.uint64)
    for rows in _first_fit(read(), quotas, spare):
        writer.add(rows[:, 1], rows[:, 0])
        np.add.at(tokens, rows[:, 3].astype(np.intp), rows[:, 2])
    return tokens.tolist()


def _first_fit(candidates: Iterator[Rows], quotas: Sequence[int], spare: int) -> Iterator[Rows]:
    """Yields the candidates that fit what is left of their quota, or else of `spare` tokens."""
    room = list(quotas)
    for rows in candidates:
        taken = []
        for place, (tokens, stratum) in enumerate(rows[:, 2:].tolist()):
            if tokens <= room[stratum]:
                room[stratum] -= tokens
            elif tokens <= spare:
                spare -= tokens
            else:
                continue
            taken.append(place)
        yield rows[taken]
