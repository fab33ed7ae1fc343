"""The figures as one HTML page, with no script and nothing to fetch."""

import html
from collections import defaultdict

from prep.display import printable
from prep.tokenstats import charts, report
from prep.tokenstats.figures import Row

_MAX_CHARTED_GROUPS = 100  # More could not be read, and would take minutes to draw.
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1b1b1b; background: #fff;
       max-width: 1180px; margin: 2rem auto; padding: 0 1rem }
p { max-width: 52rem }
svg { max-width: 100%; height: auto }
.legend span { margin-right: 1.2em; white-space: nowrap }
.legend i { display: inline-block; width: .9em; height: .9em; margin-right: .35em }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 12px; font-variant-numeric: tabular-nums }
th, td { padding: .2em .55em; text-align: right; border-bottom: 1px solid #ddd;
         white-space: nowrap }
th:nth-child(-n+2), td:nth-child(-n+2) { text-align: left }
"""


def as_html(rows: list[Row], method: str) -> str:
    """Returns the page. `method` is the text of `report.method`."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["group"]].append(row)
    largest = sorted(groups, key=lambda group: -groups[group][0]["bytes"])[:_MAX_CHARTED_GROUPS]
    charted = {group: groups[group] for group in sorted(largest)}

    notes = ["Shorter is cheaper. The black line is the 95% interval."]
    if any(row["flagged"] for row in rows):
        notes.append(f"A hollow bar means that {report.FLAG_MEANS}")
    if len(charted) < len(groups):
        notes.append(f"The charts show the {len(charted)} largest samples. The table has all.")
    legend = _legend(charted[largest[0]])
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tokens per byte</title>
<style>{_STYLE}</style>
<h1>Tokens per byte</h1>
<p>{_escaped(" ".join(notes))}</p>
{legend}
<div role="img" aria-label="Tokens per byte">{charts.tokens_per_byte(charted)}</div>
<h2>Document length in tokens</h2>
{legend}
<div role="img" aria-label="Document lengths">{charts.document_lengths(charted)}</div>
<h2>All figures</h2>
<p>{_escaped(method)}</p>
<div class="wide">{_table(rows)}</div>
</html>
"""


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _legend(rows_of_a_group: list[Row]) -> str:
    entries = []
    for index, row in enumerate(rows_of_a_group):
        swatch = f'<i style="background:{charts.colour(index)}"></i>'
        entries.append(f"<span>{swatch}{_escaped(row['tokenizer'])}</span>")
    return f'<p class="legend">{" ".join(entries)}</p>'


def _table(rows: list[Row]) -> str:
    def line(tag: str, cells: list[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    header, *body = report.cells(rows)
    return f"<table>{line('th', header)}{''.join(line('td', cells) for cells in body)}</table>"
