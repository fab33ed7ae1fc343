"""How sizes, names, tables and progress are shown to people."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

_MAX_NAME_CHARACTERS = 200
_TERMINAL_UPDATE_SECONDS = 0.2
_LOG_UPDATE_SECONDS = 30


def size(count: float) -> str:
    """1_500_000 -> '1.5 MB'."""
    import humanize

    return humanize.naturalsize(count)


def printable(text: str) -> str:
    r"""Escapes what a terminal would obey or hide, line ends included: ESC becomes '\x1b'."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def listed(names: Iterable[str], limit: int = 12) -> str:
    """Lists at most `limit` names for a message: 'a, b and 7 more', or 'none'."""
    shown = [printable(name[:_MAX_NAME_CHARACTERS]) for name in names]
    if not shown:
        return "none"
    text = ", ".join(shown[:limit])
    if len(shown) > limit:
        text += f" and {len(shown) - limit:,} more"
    return text


def table(rows: Sequence[Sequence[str]], left_columns: int = 1) -> str:
    """Aligns cells by the width that a terminal gives them.

    Args:
      rows: The header, then the other rows.
      left_columns: How many columns are aligned to the left. The rest are aligned to the right.
    """
    from tabulate import tabulate

    cells = [[printable(cell) for cell in row] for row in rows]
    alignment = ["left"] * left_columns + ["right"] * (len(rows[0]) - left_columns)
    return tabulate(cells, tablefmt="plain", colalign=alignment, disable_numparse=True)


def progress_bar(title: str, total: int | None, unit: str, *, shown: bool, done: int = 0) -> Any:
    """A bar on stderr with the rate and the time left. A log file gets few updates."""
    from tqdm import tqdm

    return tqdm(
        desc=title,
        total=total,
        initial=done,
        unit=unit,
        unit_scale=True,
        disable=not shown,
        smoothing=0.05,
        mininterval=_TERMINAL_UPDATE_SECONDS if sys.stderr.isatty() else _LOG_UPDATE_SECONDS,
        maxinterval=2 * _LOG_UPDATE_SECONDS,
    )
