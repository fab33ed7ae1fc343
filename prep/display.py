"""How sizes, names, tables and progress are shown to people."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any

_MAX_NAME_CHARACTERS = 200
_TERMINAL_UPDATE_SECONDS = 0.2
_SCALED_FROM = 1000  # A smaller total would be shown as 4.00.
_LOG_UPDATE_SECONDS = 30
_SECONDS_IN_FULL = 120


def size(count: float) -> str:
    """Formats a size in bytes: 1_500_000 -> '1.5 MB'."""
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


def labelled(lines: Iterable[tuple[str, str]]) -> str:
    """Formats (label, text) pairs as aligned lines. A label may be empty."""
    return "\n".join(f"{label:<12}{printable(text)}" for label, text in lines)


def duration(seconds: float) -> str:
    """Formats a duration: 4000 -> '1 hour and 7 minutes'."""
    import humanize

    unit = "seconds" if seconds < _SECONDS_IN_FULL else "minutes"
    return humanize.precisedelta(max(round(seconds), 1), unit, format="%0.0f")


def progress_bar(title: str, total: int | None, unit: str, *, shown: bool, done: int = 0) -> Any:
    """Returns a tqdm on stderr: a bar on a terminal, or else a line now and then."""
    from tqdm import tqdm

    class Lines(tqdm):
        monitor_interval = 0  # Or each bar would leave a thread behind.

        @staticmethod
        def status_printer(file: Any) -> Callable[[str], None]:
            return lambda line: print(line, file=file, flush=True) if line else None

        def close(self) -> None:
            """Closes without the newline that tqdm writes to end an open line."""
            if not self.disable:
                if self.n == self.total or self.last_print_t > self.start_t:
                    self.display()
                self.disable = True
                self._decr_instances(self)  # type: ignore[attr-defined]

    common: dict[str, Any] = {"desc": title, "total": total, "initial": done, "unit": unit}
    common |= {
        "unit_scale": not total or total >= _SCALED_FROM,
        "disable": not shown,
        "smoothing": 0.05,
    }
    if sys.stderr.isatty():
        return tqdm(mininterval=_TERMINAL_UPDATE_SECONDS, **common)
    line = "{desc}: {percentage:.0f}% of {total_fmt}{unit}, {elapsed} gone, {remaining} left"
    return Lines(
        bar_format=line if total else "{desc}: {n_fmt}{unit}, {elapsed} gone",
        delay=_LOG_UPDATE_SECONDS,
        mininterval=_LOG_UPDATE_SECONDS,
        miniters=0,
        position=0,
        **common,
    )
