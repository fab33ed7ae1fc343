"""Tells which lines of a document are code, so that `max_line_repeats` leaves them alone.

A source file is code by its name. Any other document is judged by its text:

  * A fenced block is code, as in Markdown.
  * So is a stretch with several lines in the syntax of a program, and little between them. A lone
    such line is not: on a web page it is usually a leftover script.
  * A document is code throughout if it starts as a program does, and much of it is in that syntax.
"""

import re
from collections.abc import Iterator, Sequence

from prep.corpus.document import Document

_MARKDOWN = re.compile(r"\.(md|markdown|mdx)(\.\w+)?\Z", re.IGNORECASE)
_FENCE = re.compile(r"(?:[\s>]|[-*+] |\d+\. )*(`{3,}(?=[^`]*$)|~{3,})(.*)")
_STATEMENT = re.compile(
    r"""
    [#] \s* (include \s* [<"] | define\b | if(n?def)?\s | endif | pragma\b | !/ | \[\w)
    | (import|package|using|use|library|require|namespace|module|open|include)
      (\ [\w.:/*'"@-]+ ((,|\ as)\ [\w.]+)* ;?$ | \ ?[({] | .*\ from\ ['"])
    | from\ [\w.]+\ import[ ]
    | (async\ )?(def|class|fn|func|function|sub)\ [\w.?!]+ \s* ($|[(:<{])
    | (if|elif|for|while|with|except)\ .*:$
    | (else|elsif|try|except|finally|pass|break|continue|end|fi|done|esac|do|then):?$
    | (return|raise|yield|assert)\b
    | ((let|var|val|const|local|export|my)\ )?
      [$@]?[A-Za-z_][\w.\[\]'"]* (,\ \w+)* \s*[-+*/:|]?=[^=]
    | [\w.]+\ <-[ ]
    | [A-Za-z_$][\w.:>!$-]* \( (.*\))?$
    | @[a-z_][\w.]*\( | [)\]}]+ [,;]?$ | <\?php | </?[a-z]\w*[ >].*(?<=>)$
    | (SELECT|FROM|WHERE|GROUP\ BY|ORDER\ BY|INSERT\ INTO|CREATE\ TABLE)\ (?=.*[a-z*])
    """,
    re.VERBOSE,
)
_STATEMENT_ENDS = ("{", "}", ");", "];", "};")
_MAX_WORDS_BEFORE_SEMICOLON = 5  # Clauses of prose end with a semicolon too.
_COMMENT_STARTS = ("#", "//", "/*", "*", "--", '"""', "'''", ";;", "%")
_PROGRAM_START = re.compile(r"#(\s|#|$)|//|/\*|--|r?\"\"\"|'''|.use strict")
_BLOCK_COMMENT = re.compile(r'/\*.*?(\*/|\Z)|""".*?("""|\Z)|\n=head.*?(\n=cut|\Z)', re.DOTALL)
_MAX_JUDGED_CHARACTERS = 200  # Of a line.
_MIN_STATEMENTS, _MAX_LINES_BETWEEN = 3, 2
_MIN_SHARE_OF_PROGRAM = 0.3  # Of the lines that are no comments.


def is_source_file(document: Document) -> bool:
    """Returns whether a document is a source file.

    Markdown is not, unless it is part of a software project: it is prose around its code.
    """
    if not document.origin.is_code:
        return False
    return document.file.in_project or not _MARKDOWN.search(document.id.member or document.id.file)


class CodeFinder:
    """Finds the lines of code in one document, a chunk at a time."""

    def __init__(self) -> None:
        self._is_program: bool | None = None
        self._open_fence = ""

    def code_among(self, lines: Sequence[str]) -> set[int]:
        """Returns the numbers of the lines that are code."""
        fenced = set(self._fenced(lines))
        filled = [
            (number, text)
            for number, text in enumerate(map(str.strip, lines))
            if text and number not in fenced
        ]
        statements = [number for number, text in filled if is_statement(text)]
        if self._is_program is None:
            self._is_program = not fenced and _is_program(lines, len(statements))
        if self._is_program:
            return set(range(len(lines)))
        return fenced.union(*_stretches(lines, statements))

    def _fenced(self, lines: Sequence[str]) -> Iterator[int]:
        """Yields the numbers of the lines in fenced blocks.

        A row of tildes also parts the scenes of a story, so it must be short, and be closed.
        """
        fences = {
            number: fence
            for number, line in enumerate(lines)
            if ("```" in line or "~~~" in line) and (fence := _FENCE.match(line))
        }
        last_fence = max(fences, default=0)
        for number in range(len(lines)) if fences or self._open_fence else ():
            marks, language = fences[number].groups() if number in fences else ("", "")
            if self._open_fence:
                yield number
                if marks.startswith(self._open_fence) and not language.strip():
                    self._open_fence = ""
            elif "`" in marks or (marks in ("~~~", "~~~~") and number < last_fence):
                yield number
                self._open_fence = marks


def is_statement(line: str) -> bool:
    """Returns whether a stripped line has the syntax of a program."""
    if line.endswith(_STATEMENT_ENDS) or _STATEMENT.match(line, 0, _MAX_JUDGED_CHARACTERS):
        return True
    return line.endswith(";") and ("=" in line or line.count(" ") < _MAX_WORDS_BEFORE_SEMICOLON)


def _is_program(lines: Sequence[str], statements: int) -> bool:
    first = next(filter(None, map(str.strip, lines)), "")
    if first.startswith("#!/"):
        return True
    if not statements or not (is_statement(first) or _PROGRAM_START.match(first)):
        return False
    uncommented = _BLOCK_COMMENT.sub("", "\n".join(lines)).split("\n")
    count = sum(
        not line.startswith(_COMMENT_STARTS) for line in map(str.strip, uncommented) if line
    )
    return statements >= max(_MIN_SHARE_OF_PROGRAM * count, min(count, 2))


def _stretches(lines: Sequence[str], statements: Sequence[int]) -> Iterator[range]:
    """Yields the ranges of lines in which several statements lie close together.

    Blank lines, indented lines and comments do not part two statements.
    """
    first = 0
    for index, number in enumerate(statements):
        if index + 1 < len(statements):
            between = lines[number + 1 : statements[index + 1]]
            prose = sum(
                bool(line[:1].strip()) and not line.startswith(_COMMENT_STARTS) for line in between
            )
            if prose <= _MAX_LINES_BETWEEN:
                continue
        if index + 1 - first >= _MIN_STATEMENTS:
            yield range(statements[first], number + 1)
        first = index + 1
