"""What reading noticed and did not act on. Each is a warning, with the option that would."""

import itertools
import logging
from collections.abc import Iterator

from prep.counts import Counts
from prep.display import printable

_AS_PLAIN_TEXT = "but is read as plain text, markup and all."
_ADVICE = {
    "held-out name": (
        "is named like held-out data, but is trained on. Pass a folder that has train and test in "
        "it, or give the input a `split` in a config file."
    ),
    "jsonl": f"looks like JSON Lines, {_AS_PLAIN_TEXT} Set --input_format jsonl.",
    "csv": "starts like CSV, but is read as plain text, every column. Set --input_format csv.",
    "tsv": "starts like TSV, but is read as plain text, every column. Set --input_format tsv.",
    "html": f"looks like HTML, {_AS_PLAIN_TEXT} Set --input_format html.",
    "xml": (
        f"looks like XML, {_AS_PLAIN_TEXT} Take its text out first; for a Wikipedia dump, "
        "with WikiExtractor."
    ),
    "wikitext": f"looks like WikiText, {_AS_PLAIN_TEXT} Set --input_format wikitext.",
    "separator": (
        "has <|endoftext|> in it, which is read as text. Where that stands on lines of its own, "
        "set --document_separator '<|endoftext|>'."
    ),
    "unused separator": (
        "is not cut wherever it has the --document_separator, or has none. It must stand on a line "
        "of its own."
    ),
    "input_format": "is read as what it is, and not as --input_format says. Drop that for it.",
    "other prose": "has prose in fields that are not read. Set --text_field to one or several.",
    "id_field": "has no such field as --id_field names, so its records are traced without it.",
    "header": "may have no header: its first row was taken for one. If so, set --csv_header no.",
}
_MIN_SMALL_FILES = 2

HOW_TO_GET_LANGUAGES = (
    "Each input is one language, so name each subfolder, as the shell does for an unquoted DIR/*, "
    "or set --language_field."
)


def warnings(counts: Counts) -> Iterator[str]:
    for kind, advice in _ADVICE.items():
        count = counts.hints[kind]
        if count:
            others = f" (like {count - 1:,} more)" if count > 1 else ""
            yield f"{printable(counts.hint_examples.get(kind, 'An input'))}{others} {advice}"


def notes(counts: Counts) -> Iterator[str]:
    """Those that are too often wrong to be warnings."""
    if counts.hints["small file"] >= _MIN_SMALL_FILES:
        yield (
            f"{counts.hints['small file']:,} small files were cut at their blank lines. If each is "
            "one document, set --documents file."
        )


def log(counts: Counts) -> None:
    """All that reading decided, lost or noticed, for the commands that print no summary."""
    logger = logging.getLogger("prep")
    for note in itertools.chain(counts.notes(), notes(counts)):
        logger.info(note)
    for warning in warnings(counts):
        logger.warning(warning)
