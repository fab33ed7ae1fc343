"""The figures as SVG charts. Their text stays text, so the browser's own fonts show any script."""

import contextlib
import io
import math
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from prep.display import printable
from prep.tokenstats.figures import Row

Groups = Mapping[str, list[Row]]  # Each group's rows, one for each tokenizer, in one order.

# Okabe and Ito's palette, which stays distinct under colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "prep",  # So that equal figures give equal pages.
    "text.parse_math": False,  # A name with dollar signs is not a formula.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_MAX_LABEL_CHARACTERS = 24
_WIDTH_INCHES = 11
_AXIS_INCHES = 0.7
_BAR_INCHES = 0.16
_ROOM_FOR_LABELS = 1.35  # Times the longest bar.
_HISTOGRAM_INCHES = 1.4
_HISTOGRAMS_PER_LINE = 5
_MAX_HISTOGRAM_TICKS = 4


def colour(tokenizer_index: int) -> str:
    return _COLOURS[tokenizer_index % len(_COLOURS)]


def tokens_per_byte(groups: Groups) -> str:
    """Draws a bar for each group and tokenizer, with its 95% interval.

    A flagged bar is hollow.
    """
    slots = len(next(iter(groups.values()))) + 1  # In each group, with a gap after its bars.
    with _style():
        height = _AXIS_INCHES + _BAR_INCHES * slots * len(groups)
        figure = Figure((_WIDTH_INCHES, height), layout="constrained")
        axes = figure.subplots()
        longest = 0.0
        for number, rows in enumerate(groups.values()):
            for index, row in enumerate(rows):
                y, value = number * slots + index, row["tokens_per_byte"]
                fill = "white" if row["flagged"] else colour(index)
                axes.barh(y, value, color=fill, edgecolor=colour(index))
                high = row["tokens_per_byte_high"]
                if high is not None:
                    axes.plot([row["tokens_per_byte_low"], high], [y, y], "k", linewidth=1)
                # A wide interval of a tiny group must not squeeze all the bars.
                end = min(high or value, 2 * value)
                axes.annotate(
                    _bar_label(row), (end, y), (4, 0), "data", "offset points", va="center"
                )
                longest = max(longest, end)
        middles = [number * slots + (slots - 2) / 2 for number in range(len(groups))]
        axes.set_yticks(middles, [_label(group) for group in groups])
        axes.set(xlim=(0, _ROOM_FOR_LABELS * longest or 1), ylim=(slots * len(groups) - 1, -1))
        axes.set_xlabel("Tokens per byte")
        axes.set_axisbelow(True)
        axes.grid(axis="x", color="#dddddd")
        return _svg(figure)


def document_lengths(groups: Groups) -> str:
    """Draws a histogram for each group, all on one logarithmic scale."""
    histograms = [row["length_histogram"] for rows in groups.values() for row in rows]
    used = {power for histogram in histograms for power, count in enumerate(histogram) if count}
    powers = range(min(used), max(used) + 2)
    ticks = powers[:: math.ceil(len(powers) / _MAX_HISTOGRAM_TICKS)]
    lines = math.ceil(len(groups) / _HISTOGRAMS_PER_LINE)
    with _style():
        figure = Figure((_WIDTH_INCHES, _HISTOGRAM_INCHES * lines), layout="constrained")
        grid = figure.add_gridspec(lines, _HISTOGRAMS_PER_LINE)
        for number, (group, rows) in enumerate(groups.items()):
            axes = figure.add_subplot(grid[number])
            for index, row in enumerate(rows):
                axes.stairs(row["length_histogram"], color=colour(index))
            axes.set_title(_label(group), fontweight="bold")
            axes.set_xticks(ticks, [f"{2**power:,}" for power in ticks])
            axes.set(xlim=(powers[0], powers[-1]), yticks=[])
            axes.spines["left"].set_visible(False)
        return _svg(figure)


def _bar_label(row: Row) -> str:
    label = f"{row['tokens_per_byte']:.3f}"
    if row["flagged"]:
        return f"{label} ({row['unknown_byte_share']:.0%} of bytes are <unk>)"
    return f"{label} best" if row["best"] else label


def _label(group: str) -> str:
    label = printable(group)
    if len(label) > _MAX_LABEL_CHARACTERS:
        return label[: _MAX_LABEL_CHARACTERS - 1] + "\u2026"
    return label


@contextlib.contextmanager
def _style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _svg(figure: Figure) -> str:
    """Returns a figure as SVG without the XML prologue, so that it can be put in a page."""
    file = io.StringIO()
    figure.savefig(file, format="svg", metadata=_NO_METADATA)
    document = file.getvalue()
    return document[document.index("<svg") :]
