"""Refuses a name for an output file that promises another format than the file would have."""

import os

from prep.display import printable
from prep.errors import UsageError

# What other programs go by. A suffix that is not here promises nothing.
_FORMAT_SUFFIXES = """
    .json .jsonl .ndjson .csv .tsv .html .htm .xml .yaml .yml .md .parquet .arrow .xls .xlsx .pdf
    .png .svg .pkl .model .spm .gz .bz2 .xz .zst .zip .tar .tgz
"""
_OTHER_VOCABULARIES = (".txt", ".vocab", ".bpe", ".codes", ".tiktoken")

# By the flag that names a file: its format, and that format's suffixes, the usual one first.
_FORMATS = {
    "out": ("a SentencePiece model", (".model", ".spm")),
    "json": ("JSON", (".json",)),
    "csv": ("CSV", (".csv",)),
    "per_document": ("CSV", (".csv",)),
    "html": ("HTML", (".html", ".htm")),
}


def require_matching_suffix(flag: str, path: str) -> None:
    """Raises `UsageError` for a misleading suffix, as in `--html report.pdf`."""
    written, suffixes = _FORMATS[flag]
    promising = [*_FORMAT_SUFFIXES.split(), *(_OTHER_VOCABULARIES if flag == "out" else ())]
    suffix = os.path.splitext(path)[1].lower()
    if suffix in promising and suffix not in suffixes:
        raise UsageError(
            f"--{flag} {printable(path)}: the file would be {written}, which a name in {suffix} "
            f"does not say. End its name with {suffixes[0]}."
        )
