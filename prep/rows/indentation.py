"""Finds the source code whose indentation a tokenizer would lose."""

import re
from collections.abc import Sequence

from prep.corpus.batches import AnyBatch, PlainBatch
from prep.sources import code_names
from prep.tokenizers.base import Tokenizer

# Markup that is read as written, like code, but whose meaning does not lie in its indentation.
_PROSE_SUFFIXES = (
    *(".md", ".markdown", ".mdx", ".rmd", ".qmd", ".rst", ".adoc", ".asciidoc", ".org"),
    *(".textile", ".tex", ".ltx", ".bib", ".typ", ".texi", ".pod", ".rdoc"),
)
# A newline may have become a space by now.
_INDENTED_STATEMENT = re.compile(r"[:;,{}()\[\]>]\r?[ \n](?:  |\t)")
_MAX_CHARACTERS_PER_STATEMENT = 300
_SAMPLE_CHARACTERS = 1 << 16


def flattened_bytes(documents: AnyBatch, texts: Sequence[str], tokenizer: Tokenizer) -> int:
    """The size of those texts that are indented code, and that would not decode as such.

    Args:
      documents: Whose texts they are.
      texts: Each one's text or a chunk of it, with its newlines substituted.
      tokenizer: What encodes them.
    """
    if isinstance(documents, PlainBatch) and not documents.like.is_code:
        return 0
    return sum(
        len(text.encode())
        for document, text in zip(documents, texts, strict=True)
        if document.is_code
        and is_flattened(document.id.member or document.id.file, text, tokenizer)
        and dict(document.file.overrides).get("substitute_newline") != " "  # It asks for prose.
    )


def is_flattened(path: str, text: str, tokenizer: Tokenizer) -> bool:
    """Whether a source file is indented code, and would not decode as such."""
    loses_tabs = not tokenizer.keeps_tabs and "\t" in text
    loses_spaces = not tokenizer.keeps_runs_of_spaces and ("   " in text or "\n " in text)
    return (loses_tabs or loses_spaces) and _is_program(path, text)


def _is_program(path: str, text: str) -> bool:
    """By its file's name, or by its lines where that says nothing, as in an export."""
    if code_names.kind_of(path):
        return not code_names.last_part(path).endswith(_PROSE_SUFFIXES)
    sample = text[:_SAMPLE_CHARACTERS]
    return len(_INDENTED_STATEMENT.findall(sample)) * _MAX_CHARACTERS_PER_STATEMENT > len(sample)
