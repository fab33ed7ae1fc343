"""How sizes, names and progress are shown to people."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any


def size(count: float) -> str:
    """1_500_000 -> '1.5 MB'."""
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 1000 or unit == "TB":
            break
        count /= 1000
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"


def printable(text: str) -> str:
    """Escapes what a terminal would obey or hide, line ends included: '\\x1b' -> r'\\x1b'."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def some(names: Iterable[str], most: int = 12) -> str:
    """Lists names for a message: 'a, b and 7 more'."""
    listed = [printable(name[:200]) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest if listed else "none"


def table(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligns cells in columns: the first `left` of them to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def progress_bar(title: str, total: int | None, unit: str, *, shown: bool, done: int = 0) -> Any:
    """A bar on stderr with the rate and the time left. A log file gets an update every 30 s."""
    from tqdm import tqdm

    return tqdm(
        desc=title,
        total=total,
        initial=done,
        unit=unit,
        unit_scale=True,
        disable=not shown,
        smoothing=0.05,
        mininterval=0.2 if sys.stderr.isatty() else 30,
        maxinterval=60,
    )
