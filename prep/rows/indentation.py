"""Finds the source code whose indentation a tokenizer would lose."""

import re
from collections.abc import Iterator

import numpy as np

from prep.corpus.batches import Batch
from prep.corpus.texts import Texts
from prep.inputs import code_names
from prep.steps.lines import code_lines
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
_VOTE_INTERVAL = 64  # The first 64 lines or rows vote, and then every 64th.
_VOTED_CHARACTERS = 8000
_INDENTATION = re.compile(r"[ \n](?: {2,}|\t+)")
_MIN_STATEMENTS, _MIN_SHARE_OF_STATEMENTS = 2, 0.2


def flattened_bytes(documents: Batch, texts: Texts, tokenizer: Tokenizer) -> int:
    """Returns the size of those texts that are indented code, and that would not decode as such.

    Args:
      documents: The documents that the texts are from.
      texts: Each document's text or a chunk of it, with its newlines substituted.
      tokenizer: What encodes them.
    """
    size = 0
    for place in documents.code_places:
        origin, text = documents.origins[place], texts.strings[place]
        if is_flattened(origin.member or origin.file.name, text, tokenizer):
            size += 0 if _asks_for_prose(documents) else int(texts.sizes[place])
    return size


def code_votes(documents: Batch, texts: Texts, tokenizer: Tokenizer) -> Iterator[tuple[int, int]]:
    """Votes on whether documents are code, for a sample of those with no code file's name.

    Such documents are, for example, the rows of a table.

    Yields:
      A document's place, and its vote. The votes add up to over 0 if a third of the text is code
      that would lose its indentation. Less, as on web pages, does not make a source one of code.
    """
    if (tokenizer.keeps_tabs and tokenizer.keeps_runs_of_spaces) or _asks_for_prose(documents):
        return
    numbers = documents.numbers
    voters = np.flatnonzero((numbers < _VOTE_INTERVAL) | (numbers % _VOTE_INTERVAL == 0))
    for place, text in zip(voters.tolist(), texts.take(voters), strict=True):
        if not documents.origins[place].is_code:
            start = text[:_VOTED_CHARACTERS]
            is_code = _loses_indentation(start, tokenizer) and _has_statements(start)
            yield place, 2 * len(text) if is_code else -len(text)


def _asks_for_prose(documents: Batch) -> bool:
    return dict(documents.overrides).get("substitute_newline") == " "


def _has_statements(text: str) -> bool:
    """Returns whether many of its indented lines are in the syntax of a program."""
    lines = _INDENTATION.split(text)[1:]
    statements = sum(code_lines.is_statement(line.partition("\n")[0].strip()) for line in lines)
    return statements >= max(_MIN_STATEMENTS, _MIN_SHARE_OF_STATEMENTS * len(lines))


def is_flattened(path: str, text: str, tokenizer: Tokenizer) -> bool:
    """Returns whether a source file is indented code, and would not decode as such."""
    return _loses_indentation(text, tokenizer) and _is_program(path, text)


def _loses_indentation(text: str, tokenizer: Tokenizer) -> bool:
    loses_tabs = not tokenizer.keeps_tabs and "\t" in text
    return loses_tabs or (not tokenizer.keeps_runs_of_spaces and ("   " in text or "\n " in text))


def _is_program(path: str, text: str) -> bool:
    """Returns whether a text is a program, by its file's name or else by its lines.

    The name says nothing in an export, for example.
    """
    if code_names.kind_of(path):
        return not code_names.last_part(path).endswith(_PROSE_SUFFIXES)
    sample = text[:_SAMPLE_CHARACTERS]
    return len(_INDENTED_STATEMENT.findall(sample)) * _MAX_CHARACTERS_PER_STATEMENT > len(sample)
