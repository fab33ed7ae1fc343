"""The rules of C4 (Raffel et al. 2020, section 2.2), with the limits that datatrove gives them.

They take lines out of a page, and drop it for a few signs of code or filler, or if little is left.
"""

import re

from prep.corpus.changes import Change, Drop, Edit, Replacement

_MAX_WORD_CHARACTERS = 1000
_MIN_LINE_WORDS = 3
_MIN_SENTENCES = 5
CITATION = re.compile(r"\[(?:\d*|edit|citation needed)\]")
_SENTENCE_ENDS = (".", "?", "!", '"', "'")
_NOTICE = re.compile("terms of use|(?:privacy|cookie) policy|use(?:s| of)? cookies")
_NEXT_SENTENCE = re.compile(
    r"[.!?](?<!\b[A-Z]\.)(?<!\b[MD]r\.)(?<!\bMrs\.)[^\w\s]{0,3} +[^\w\s]{0,3}\w"
)


def change(text: str, is_english: bool, needs_full_stops: bool) -> Change:
    """Another language is spared the rules that count words or sentences, or look for phrases."""
    kept, sentences = [], 0
    for line in map(str.strip, text.splitlines()):
        if not (line := _as_sentence(line, is_english, needs_full_stops)):
            continue
        lowered = line.lower()
        if "lorem ipsum" in lowered:
            return Drop("C4: lorem ipsum")
        if "javascript" in lowered:
            continue
        if "{" in line:
            return Drop("C4: a curly bracket")
        if not (is_english and _is_notice(lowered)):
            kept.append(line)
            if is_english and sentences < _MIN_SENTENCES:
                sentences += 1 + len(_NEXT_SENTENCE.findall(line))
    if is_english and sentences < _MIN_SENTENCES:
        return Drop("C4: too few sentences")
    cleaned = "\n".join(kept).strip()
    return None if cleaned == text else Edit(text=cleaned, removes_lines=True)


def cuts(text: str, needs_full_stops: bool) -> list[Replacement]:
    """The lines and the marks that `change` takes out of an English page that holds this text."""
    found, start = list[Replacement](), 0
    for line in text.splitlines(keepends=True):
        end = start + len(line)
        lowered = _as_sentence(line.strip(), True, needs_full_stops).lower()
        if lowered and "javascript" not in lowered and not _is_notice(lowered):
            found += (Replacement(*mark.span(), "") for mark in CITATION.finditer(text, start, end))
        elif not line.isspace():
            found.append(Replacement(start, end, ""))
        start = end
    return found


def _as_sentence(line: str, is_english: bool, needs_full_stops: bool) -> str:
    """The line without its marks; empty if it is too unlike a sentence."""
    words = line.split()
    if is_english and len(line) > _MAX_WORD_CHARACTERS < max(map(len, words)):
        return ""
    line = CITATION.sub("", line)
    is_sentence = line.endswith(_SENTENCE_ENDS) and not line.endswith("...")
    if is_english and (len(words) < _MIN_LINE_WORDS or (needs_full_stops and not is_sentence)):
        return ""
    return line


def _is_notice(lowered: str) -> bool:
    may_be_notice = "cookie" in lowered or " of use" in lowered or "policy" in lowered
    return may_be_notice and bool(_NOTICE.search(lowered))
