"""Cuts a document into passages of text that each fit in a row, for the `text` format."""

import re
import unicodedata
from collections.abc import Callable, Iterator

import numpy as np

from prep.tokenizers import vocabulary as v
from prep.tokenizers.vocabulary import Ids, Vocabulary

_LAST_SENTENCE_END = re.compile(
    r".*(?:[.!?\u2026\u061f\u0964][\"')\]\u201d\u2019\u00bb]*(?=\s)|[\u3002\uff01\uff1f](?=.))",
    re.DOTALL,
)
_LAST_WORD_END = re.compile(r".*\S(?=\s)", re.DOTALL)


def room(length: int) -> int:
    """Tokens in a passage. The margin is for trainers whose tokenizer differs by a token or two."""
    return length - 2 - max(1, length // 64)


def defused(text: str, ids: Ids, names: list[str], vocabulary: Vocabulary) -> str:
    """'Type [MASK].' -> 'Type [ MASK].', because the trainer tokenises the text again."""
    for name in (names[i] for i in np.unique(ids[vocabulary.having(v.SPECIAL)[ids]])):
        if name not in text:  # The tokenizer's own normalisation made it.
            printing = (c for c in text if c.isspace() or unicodedata.category(c)[0] != "C")
            text = unicodedata.normalize("NFKC", "".join(printing))
        text = re.sub(re.escape(name), lambda m: f"{m[0][0]} {m[0][1:]}", text, flags=re.IGNORECASE)
    return text


def cut(
    text: str, ids: Ids, most: int, encode: Callable[[str], Ids], vocabulary: Vocabulary
) -> Iterator[tuple[str, Ids]]:
    """Passages with their ids. Piece lengths suggest each end, and encoding checks it."""
    if len(ids) <= most:
        yield text, ids
        return
    ends = np.cumsum(vocabulary.widths.take(ids), dtype=np.float64) + 1e-9
    ends *= len(text) / ends[-1]
    start = 0
    while start < len(text):
        last = int(ends.searchsorted(start)) + most - 1
        size = (int(ends[last]) if last < len(ends) else len(text)) - start
        while True:
            end = _boundary(text, start, start + max(size, 1))
            passage = text[start:end].strip()
            own = encode(passage)
            if len(own) <= most or end - start == 1:
                break
            size = min(end - start - 1, (end - start) * most // len(own))
        yield passage, own
        start = end


def _boundary(text: str, start: int, end: int) -> int:
    if end >= len(text):
        return len(text)
    sentence = _LAST_SENTENCE_END.match(text, end - (end - start) // 5, end + 1)
    found = sentence or _LAST_WORD_END.match(text, start, end + 1)
    return found.end() if found else end
