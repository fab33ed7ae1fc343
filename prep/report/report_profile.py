"""The report's sections on numeric fields and on domains."""

import operator
import sys
from collections.abc import Iterator, Sequence

from prep.corpus.profile.stored_profile import Bin, StepLimit, StoredProfile
from prep.report.histogram_layout import HistogramLayout, lay_out
from prep.report.report_markup import bars, escaped

STYLE = """
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(18rem, 100%), 1fr));
          gap: .6rem }
.charts figure { border: 0; line-height: 1.3 }
.charts figcaption { font-weight: 600; font-size: .9rem }
.charts small { display: block }
svg { display: block; width: 100%; margin: .2rem 0; font-size: 11px; fill: currentColor }
svg .kept { fill: var(--kept) } svg .lost { fill: var(--lost) }
svg .axis { stroke: #888 } svg .limit { stroke: currentColor; stroke-dasharray: 4 2 }
"""

_WIDTH, _HEIGHT = 300, 122
_TOP, _BASELINE = 16, 104  # Above the bars are the limits' values, and below them the ticks'.
_LETTER_WIDTH = 6.5
_MAX_BAR_WIDTH = 24
_MIN_BAR_HEIGHT = 1  # So that a few documents still show.
_TALLEST_BAR = 4  # Times the second tallest. A taller one is cut short.
_MAX_LIMITS = 8  # In one chart. `id in [...]` may have thousands.
_OPERATORS = {
    "==": ("=", operator.eq),
    "!=": ("\u2260", operator.ne),
    "<": ("<", operator.lt),
    "<=": ("\u2264", operator.le),
    ">": (">", operator.gt),
    ">=": ("\u2265", operator.ge),
}


def fields_section(profile: StoredProfile) -> str:
    """Returns the HTML with a histogram for each numeric field, or '' if there is none."""
    notes = []
    if profile.histograms:
        notes.append(
            "Blue is the documents that cleaning kept, and orange those that any step dropped, "
            "each as it was then. A dashed line is a limit. The bars at the ends also hold any "
            "outliers."
        )
    if profile.has_more_fields:
        notes.append(f"Only {len(profile.histograms)} fields are shown. There are more.")
    if profile.lacks_signals:
        notes.append(
            "Build with <code>--signals</code> to see the measures of <code>quality</code>."
        )
    charts = "".join(
        _figure(name, bins, profile.limits.get(name, ())) for name, bins in profile.histograms
    )
    return f'<p>{" ".join(notes)}</p><div class="charts">{charts}</div>' if notes else ""


def domains_section(profile: StoredProfile) -> str:
    """Returns the HTML with a bar for each top domain, or '' if there is none."""
    if not profile.domains:
        return ""
    rows = []
    for name, kept, dropped in profile.domains:
        total = kept + dropped
        figure = f"{_share(kept, total)} of {total:,} documents"
        rows.append((name, kept / total, dropped / total, figure))
    note = "Blue is the share of each that cleaning kept, and orange what it dropped."
    if not profile.are_domains_exact:
        note += " There were too many domains to count all, so these figures are approximate."
    return f"<p>{note}</p>{bars(rows)}"


def _figure(name: str, bins: Sequence[Bin], limits: Sequence[StepLimit]) -> str:
    drawn = sorted(limits, key=lambda limit: limit.operator in ("==", "!="))[:_MAX_LIMITS]
    layout = lay_out(bins, drawn)
    documents = sum(kept + dropped for _, _, kept, dropped in bins)
    low, high = _number(bins[0][0], digits=3), _number(bins[-1][1], digits=3)
    extent = f"all {low}" if bins[0][0] == bins[-1][1] else f"{low} to {high}"
    notes = [f"{documents:,} documents, {extent}{', log scale' * layout.is_logarithmic}"]
    for step, name_of_operator, value in drawn:
        sign, holds = _OPERATORS[name_of_operator]
        meeting = sum(kept + dropped for low, _, kept, dropped in bins if holds(low, value))
        notes.append(f"{step}: {sign} {_number(value)}, met by {_share(meeting, documents)}")
    if len(limits) > len(drawn):
        notes.append(f"{len(limits) - len(drawn):,} more limits are not drawn")
    shapes = "".join([*_bars(layout, documents), *_lines(layout), *_axis(layout)])
    return (
        f"<figure><figcaption><bdi>{escaped(name)}</bdi></figcaption>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Histogram">{shapes}</svg>'
        f"{''.join(f'<small>{escaped(note)}</small>' for note in notes)}</figure>"
    )


def _bars(layout: HistogramLayout, documents: int) -> Iterator[str]:
    """Yields the bars as SVG, with dropped documents on top of kept ones.

    A bar that is cut short gets a label with its share.
    """
    totals, width = layout.kept + layout.dropped, _WIDTH / len(layout.kept)
    tallest, second = sorted([0, *totals], reverse=True)[:2]
    ceiling = min(tallest, _TALLEST_BAR * second or tallest)
    drawn_width = min(width - 0.8, _MAX_BAR_WIDTH)
    for bar, total in enumerate(totals):
        x = (bar + 0.5) * width - drawn_width / 2
        top = float(_BASELINE)
        for style, part in (("kept", layout.kept[bar]), ("lost", layout.dropped[bar])):
            if part:
                height = max(part / max(total, ceiling) * (_BASELINE - _TOP), _MIN_BAR_HEIGHT)
                top -= height
                yield (
                    f'<rect class="{style}" x="{x:.1f}" y="{top:.1f}" '
                    f'width="{drawn_width:.1f}" height="{height:.1f}"/>'
                )
        if total > ceiling:
            label, is_left = f"\u2191 {_share(total, documents)}", bar < len(totals) / 2
            x, anchor = (x + drawn_width + 3, "start") if is_left else (x - 3, "end")
            yield f'<text x="{x:.1f}" y="{_TOP + 12}" text-anchor="{anchor}">{label}</text>'


def _lines(layout: HistogramLayout) -> Iterator[str]:
    width = _WIDTH / len(layout.kept)
    labels = {}
    for bar, limit, is_on_axis in layout.lines:
        yield f'<path class="limit" d="M{bar * width:.1f} {_TOP - 3}V{_BASELINE}"/>'
        label = f"{_OPERATORS[limit.operator][0]} {_number(limit.value)}"
        labels[label if is_on_axis else f"{label}, off the scale"] = bar * width
    yield from _labels(labels, y=_TOP - 6)


def _axis(layout: HistogramLayout) -> Iterator[str]:
    labels = {_number(value): bar * _WIDTH / len(layout.kept) for bar, value in layout.ticks}
    marks = "".join(f"M{x:.1f} {_BASELINE}v4" for x in labels.values())
    yield f'<path class="axis" d="M0 {_BASELINE}H{_WIDTH}{marks}"/>'
    yield from _labels(labels, y=_HEIGHT - 3)


def _labels(centres: dict[str, float], y: int) -> Iterator[str]:
    """Writes a row of labels, less any that would overlap the one before."""
    free_from = 0.0
    for label, centre in sorted(centres.items(), key=operator.itemgetter(1)):
        half = len(label) * _LETTER_WIDTH / 2
        x = min(max(centre, half), _WIDTH - half)
        if x - half >= free_from:
            free_from = x + half + _LETTER_WIDTH
            yield f'<text x="{x:.1f}" y="{y}" text-anchor="middle">{escaped(label)}</text>'


def _number(value: float, digits: int = 15) -> str:
    """Formats a number: 2024.0 -> '2024'; 1.7e9 -> '1,700,000,000'; 0.25 -> '0.25'.

    It never rounds to tens.
    """
    if abs(value) == sys.float_info.max:
        return "\u221e" if value > 0 else "-\u221e"
    if 1 <= abs(value) < 1e15:
        digits = max(digits, len(str(int(abs(value)))))
    return f"{value:{',' if abs(value) >= 10_000 else ''}.{digits}g}"


def _share(part: float, whole: float) -> str:
    """Formats a percentage. Only none is '0%', and only all is '100%'."""
    share = part / whole
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"
