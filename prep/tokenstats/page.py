"""The figures as one HTML page, with no script and nothing to fetch."""

import html
import itertools
import math
from collections.abc import Iterator

from prep.config import Config
from prep.display import printable
from prep.tokenstats import report
from prep.tokenstats.figures import Row

# Okabe and Ito's palette, which stays distinct under colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
_LABELS, _PLOT, _BAR, _GAP = 130, 600, 12, 8
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1b1b; background: #fff;
       max-width: 1180px; margin: 2rem auto; padding: 0 1rem }
p { max-width: 52rem } svg { font-size: 11px; max-width: 100%; height: auto }
.legend span { margin-right: 1.2em; white-space: nowrap }
.legend i { display: inline-block; width: .9em; height: .9em; margin-right: .35em }
.grid { display: flex; flex-wrap: wrap; gap: 1rem } figure { margin: 0; width: 215px }
figcaption { font-weight: 600; overflow-wrap: anywhere } .wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 12px; font-variant-numeric: tabular-nums }
th, td { padding: .2em .55em; text-align: right; border-bottom: 1px solid #ddd;
         white-space: nowrap }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left }
"""

_Groups = list[tuple[str, list[Row]]]


def _safe(text: str) -> str:
    return html.escape(printable(text))


def _colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{_safe(text)}</text>'


def _svg(width: int, height: int, label: str, shapes: Iterator[str]) -> str:
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    return f'<svg role="img" aria-label="{_safe(label)}" {size}>{"".join(shapes)}</svg>'


def _bars(groups: _Groups) -> str:
    most = max(row["tokens_per_byte"] for _, rows in groups for row in rows)
    step = 0.1 if most <= 1 else 0.25
    ticks = math.floor(most / step) + 1
    band = len(groups[0][1]) * _BAR + _GAP
    bottom = 20 + band * len(groups)

    def x(value: float) -> float:
        return _LABELS + _PLOT * min(value / (ticks * step), 1)

    def shapes() -> Iterator[str]:
        for tick in (step * n for n in range(ticks + 1)):
            yield f'<path d="M{x(tick):.1f} 16V{bottom}" stroke="#ddd"/>'
            yield from (_text(x(tick), y, f"{tick:.2g}", "middle") for y in (11, bottom + 12))
        for number, (group, rows) in enumerate(groups):
            top = 20 + band * number
            name = group if len(group) <= 19 else group[:18] + "\u2026"
            yield _text(_LABELS - 8, top + (band - _GAP) / 2 + 3, name, "end")
            for index, row in enumerate(rows):
                y, value = top + index * _BAR, row["tokens_per_byte"]
                fill = "#fff" if row["flagged"] else _colour(index)
                yield (
                    f'<rect x="{_LABELS}" y="{y}" width="{x(value) - _LABELS:.1f}" '
                    f'height="{_BAR - 3}" fill="{fill}" stroke="{_colour(index)}">'
                    f"<title>{_safe(group)}, {_safe(row['tokenizer'])}</title></rect>"
                )
                low, high = (row[f"tokens_per_byte_{e}"] or value for e in ("low", "high"))
                yield f'<path d="M{x(low):.1f} {y + 4.5}H{x(high):.1f}" stroke="#111"/>'
                lost = f" ({row['unknown_byte_share']:.0%} of bytes are <unk>)" * row["flagged"]
                yield _text(x(high) + 5, y + 8.5, f"{value:.3f}{lost}{' best' * row['best']}")

    return _svg(_LABELS + _PLOT + 190, bottom + 18, "Tokens per byte", shapes())


def _histogram(group: str, rows: list[Row], bins: range) -> str:
    width, height = 195 / len(bins), 70
    most = max(count for row in rows for count in row["length_histogram"])

    def shapes() -> Iterator[str]:
        for index, row in enumerate(rows):
            counts = (row["length_histogram"] + [0] * bins.stop)[bins.start : bins.stop]
            steps = "".join(f"V{height - (height - 4) * n / most:.1f}h{width:.2f}" for n in counts)
            paint = f'stroke="{_colour(index)}" fill="{_colour(index)}" fill-opacity=".12"'
            yield f'<path d="M10 {height}{steps}V{height}" {paint}/>'
        for power in bins[:: max(2, len(bins) // 4)]:
            name = f"{2**power}" if power < 10 else f"{2 ** (power - 10)}k"
            yield _text(10 + (power - bins.start) * width, height + 13, name, "middle")

    chart = _svg(215, height + 16, f"Document lengths in {group}", shapes())
    return f"<figure><figcaption>{_safe(group)}</figcaption>{chart}</figure>"


def as_html(rows: list[Row], config: Config) -> str:
    groups = [(name, list(own)) for name, own in itertools.groupby(rows, lambda row: row["group"])]
    used = [i for row in rows for i, count in enumerate(row["length_histogram"]) if count]
    bins = range(min(used), max(used) + 1)
    legend = "".join(
        f'<span><i style="background:{_colour(index)}"></i>{_safe(row["tokenizer"])}</span> '
        for index, row in enumerate(groups[0][1])
    )
    table = "".join(
        "<tr>" + "".join(f"<t{'hd'[n > 0]}>{_safe(c)}</t{'hd'[n > 0]}>" for c in line) + "</tr>\n"
        for n, line in enumerate(report.cells(rows))
    )
    hollow = f" A hollow bar means that {report.FLAG_MEANS}" * any(row["flagged"] for row in rows)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tokens per byte</title>
<style>{_STYLE}</style>
<h1>Tokens per byte</h1>
<p>Shorter is cheaper. The black line is the 95% interval.{hollow}</p>
<p class="legend">{legend}</p>
{_bars(groups)}
<h2>Document length in tokens</h2>
<p class="legend">{legend}</p>
<div class="grid">{"".join(_histogram(name, own, bins) for name, own in groups)}</div>
<h2>All figures</h2>
<p>{_safe(report.method(rows, config))}</p>
<div class="wide"><table>{table}</table></div>
</html>
"""
