"""The figures as a table, as JSON and as CSV."""

import csv
import io
import json

from prep import display
from prep.config import Config
from prep.tokenstats.figures import Row

FLAG_MEANS = (
    "a run of unknown text is one token, so the figure is too low and the text is lost. "
    "It is never ranked best."
)


def method(rows: list[Row], config: Config) -> str:
    sample = "Every document was measured."
    if any(row["sampled"] for row in rows):
        sample = (
            f"The sample is the first {config.max_documents:,} documents of each group, in file "
            "order; the interval and the estimates take it to be typical of the rest."
        )
    return (
        f"{sample} Estimates are for the whole group, as {config.format} records of "
        f"{config.max_encoder_length} tokens."
    )


def cells(rows: list[Row]) -> list[list[str]]:
    """A header, and a line for each row, for people to read."""
    header = "Group|Tokenizer|Docs|Bytes|Tokens|Tok/byte|95% +/-|Char/tok|<unk>|Fallback"
    lines = [f"{header}|Doc p50/90/99|Est. tokens|Est. records|Est. disk|Note".split("|")]
    for row in rows:
        high, characters = row["tokens_per_byte_high"], row["characters_per_token"]
        lines.append(
            [
                row["group"],
                row["tokenizer"],
                *(f"{row[name]:,}" for name in ("documents", "bytes", "tokens")),
                f"{row['tokens_per_byte']:.4f}",
                "-" if high is None else f"{high - row['tokens_per_byte']:.4f}",
                "-" if characters is None else f"{characters:.2f}",
                f"{row['unknown_byte_share']:.1%}",
                f"{row['fallback_byte_share']:.1%}",
                "/".join(str(row[f"tokens_p{percent}"]) for percent in (50, 90, 99)),
                f"{row['estimated_tokens']:,}",
                f"{row['estimated_records']:,}",
                display.size(row["estimated_disk_bytes"]),
                "<unk>!" if row["flagged"] else "best" if row["best"] else "",
            ]
        )
    return lines


def as_table(rows: list[Row], config: Config) -> str:
    flagged = f"\n<unk>! means that {FLAG_MEANS}" * any(row["flagged"] for row in rows)
    shares = "<unk> and Fallback are shares of the bytes."
    return f"{display.table(cells(rows), left=2)}\n\n{method(rows, config)}\n{shares}{flagged}"


def as_json(rows: list[Row], config: Config) -> str:
    return json.dumps(rows, indent=1) + "\n"


def cell(value: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    if not isinstance(value, str):
        return value
    text = display.printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def as_csv(rows: list[Row], config: Config) -> str:
    names = [name for name in rows[0] if name != "length_histogram"]
    text = io.StringIO()
    csv.writer(text).writerows([names, *([cell(row[name]) for name in names] for row in rows)])
    return text.getvalue()
