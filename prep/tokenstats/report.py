"""The figures as a table, as JSON and as CSV."""

import csv
import io
import json
from collections.abc import Callable

from prep import display
from prep.formats.record_formats import RecordFormat
from prep.tokenstats.figures import Row

FLAG_MEANS = (
    "a run of unknown text is one token, so the figure is too low and the text is lost. "
    "It is never ranked best."
)

_FORMULA_STARTS = ("=", "+", "-", "@")


def _margin(row: Row) -> str:
    high = row["tokens_per_byte_high"]
    return "-" if high is None else f"{high - row['tokens_per_byte']:.4f}"


def _characters_per_token(row: Row) -> str:
    characters = row["characters_per_token"]
    return "-" if characters is None else f"{characters:.2f}"


def _note(row: Row) -> str:
    if row["flagged"]:
        return "<unk>!"
    return "best" if row["best"] else ""


_COLUMNS: dict[str, Callable[[Row], str]] = {
    "Group": "{group}".format_map,
    "Tokenizer": "{tokenizer}".format_map,
    "Docs": "{documents:,}".format_map,
    "Bytes": "{bytes:,}".format_map,
    "Tokens": "{tokens:,}".format_map,
    "Tok/byte": "{tokens_per_byte:.4f}".format_map,
    "95% +/-": _margin,
    "Char/tok": _characters_per_token,
    "<unk>": "{unknown_byte_share:.1%}".format_map,
    "Fallback": "{fallback_byte_share:.1%}".format_map,
    "Doc p50/90/99": "{tokens_p50}/{tokens_p90}/{tokens_p99}".format_map,
    "Est. tokens": "{estimated_tokens:,}".format_map,
    "Est. records": "{estimated_records:,}".format_map,
    "Est. disk": lambda row: display.size(row["estimated_disk_bytes"]),
    "Note": _note,
}


def method(rows: list[Row], max_documents: int, record_format: RecordFormat) -> str:
    """Returns a note on what was measured, and on what the estimates are for."""
    sample = "Every document was measured."
    if any(row["sampled"] for row in rows):
        sample = (
            f"The sample is the first {max_documents:,} documents of each group, in file "
            "order; the interval and the estimates take it to be typical of the rest."
        )
    return (
        f"{sample} Estimates are for the whole group, as {record_format.name} records of "
        f"{record_format.length} tokens."
    )


def cells(rows: list[Row]) -> list[list[str]]:
    """Returns a header, and a line for each row, for people to read."""
    return [list(_COLUMNS), *([show(row) for show in _COLUMNS.values()] for row in rows)]


def as_table(rows: list[Row], method: str) -> str:
    table = display.table(cells(rows), left_columns=2)
    lines = [table, "", method, "<unk> and Fallback are shares of the bytes."]
    if any(row["flagged"] for row in rows):
        lines.append(f"<unk>! means that {FLAG_MEANS}")
    return "\n".join(lines)


def as_json(rows: list[Row]) -> str:
    return json.dumps(rows, indent=1) + "\n"


def spreadsheet_cell(value: object) -> object:
    """Escapes text that starts like a formula, which a spreadsheet would run."""
    if not isinstance(value, str):
        return value
    text = display.printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def as_csv(rows: list[Row]) -> str:
    names = [name for name in rows[0] if name != "length_histogram"]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(names)
    writer.writerows([spreadsheet_cell(row[name]) for name in names] for row in rows)
    return text.getvalue()
