"""The rules of C4 (Raffel et al. 2020, section 2.2), with the limits that datatrove gives them.

They take lines out of a page, and drop it for a few signs of code or filler, or if little is left.
"""

import re

from prep.corpus.changes import Change

_MAX_WORD_CHARACTERS = 1000
_MIN_LINE_WORDS = 3
_MIN_SENTENCES = 5
_CITATION = re.compile(r"\[(?:\d*|edit|citation needed)\]")
_SENTENCE_ENDS = (".", "?", "!", '"', "'")
_NOTICE = re.compile("terms of use|(?:privacy|cookie) policy|use(?:s| of)? cookies")
_NEXT_SENTENCE = re.compile(
    r"[.!?](?<!\b[A-Z]\.)(?<!\b[MD]r\.)(?<!\bMrs\.)[^\w\s]{0,3} +[^\w\s]{0,3}\w"
)


def change(text: str, is_english: bool, needs_full_stops: bool) -> Change | None:
    """Another language is spared the rules that count words or sentences, or look for phrases."""
    kept, sentences = [], 0
    for line in map(str.strip, text.splitlines()):
        words = line.split()
        if is_english and len(line) > _MAX_WORD_CHARACTERS < max(map(len, words)):
            continue
        line = _CITATION.sub("", line)
        is_sentence = line.endswith(_SENTENCE_ENDS) and not line.endswith("...")
        if is_english and (len(words) < _MIN_LINE_WORDS or (needs_full_stops and not is_sentence)):
            continue
        lowered = line.lower()
        if "lorem ipsum" in lowered:
            return Change("C4: lorem ipsum")
        if "javascript" in lowered:
            continue
        if "{" in line:
            return Change("C4: a curly bracket")
        may_be_notice = is_english and (
            "cookie" in lowered or " of use" in lowered or "policy" in lowered
        )
        if line and not (may_be_notice and _NOTICE.search(lowered)):
            kept.append(line)
            if is_english and sentences < _MIN_SENTENCES:
                sentences += 1 + len(_NEXT_SENTENCE.findall(line))
    if is_english and sentences < _MIN_SENTENCES:
        return Change("C4: too few sentences")
    cleaned = "\n".join(kept).strip()
    return None if cleaned == text else Change(text=cleaned)
