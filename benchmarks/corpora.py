"""The texts that benchmarks run on, cut from the folder that `make_corpus` filled."""

import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from prep.iterables import batched

ENGLISH = "english"
ENGLISH_SHORT = "english-short"
SCRIPTS = "scripts"
SCRIPTS_SHORT = "scripts-short"

_SMALLER = 4  # The other corpora are about this many times smaller than the English one.
_LINES_IN_A_DOCUMENT = 20
_FIXED_WORDS = 100
_WORD = re.compile(r"([^\W\d_]+)")

# A job's start-up is its cost on this document, which every step keeps.
START_UP_TEXT = """\
The ferry leaves the north pier at seven each morning, and it reaches the island before nine.
Most of those on board have work there, so they bring their tools and a flask of hot coffee.
When the wind is from the west, the captain takes a longer route that keeps close to the shore.
Visitors tend to stand at the rail, where they can watch for seals on the rocks below the light.
A small shop by the harbour sells bread, maps and tickets for the journey home in the evening.
Nobody has found a quicker way to make the crossing, although a bridge was planned long ago."""


def documents(path: Path) -> list[str]:
    """Returns the documents of a text file in which a blank line ends each."""
    return path.read_text(encoding="utf-8").strip().split("\n\n")


def english(corpus: Path) -> list[str]:
    return [text for path in sorted((corpus / "english").iterdir()) for text in documents(path)]


def multilingual(corpus: Path) -> list[str]:
    paths = sorted((corpus / "multilingual").iterdir())
    return [json.loads(line)["text"] for path in paths for line in path.read_bytes().splitlines()]


def other_scripts(corpus: Path) -> list[str]:
    """Returns documents in Arabic, Chinese, Cyrillic, Greek, Japanese and Korean script.

    Most of the multilingual corpus is in Latin letters. So this takes the lines whose bytes are
    mostly not ASCII, and adds varied copies until there is enough text to time.
    """
    lines = [
        line
        for line in dict.fromkeys(_lines(multilingual(corpus)))
        if 2 * len(line.encode("ascii", "ignore")) < len(line.encode())
    ]
    texts = ["\n".join(batch) for batch in batched(lines, _LINES_IN_A_DOCUMENT)]
    wanted_bytes = sum(path.stat().st_size for path in (corpus / "english").iterdir()) / _SMALLER
    count = max(1, round(wanted_bytes / size(texts)))
    return [text for copy in varied_copies(texts, count) for text in copy]


def _lines(texts: Sequence[str]) -> list[str]:
    return [line for text in texts for line in text.split("\n") if line]


def size(texts: Sequence[str]) -> int:
    """Returns the texts' bytes in UTF-8."""
    return sum(len(text.encode()) for text in texts)


CORPORA: dict[str, Callable[[Path], list[str]]] = {
    ENGLISH: english,
    ENGLISH_SHORT: lambda corpus: _lines(english(corpus)[::_SMALLER]),
    SCRIPTS: other_scripts,
    SCRIPTS_SHORT: lambda corpus: _lines(other_scripts(corpus)),
}


def varied_copies(texts: list[str], count: int) -> Iterator[list[str]]:
    """Yields the texts, then `count - 1` copies that stand in for more text of their kind.

    Exact copies would flatter a tokenizer that remembers words, and dedup would drop them. So in
    each copy, words trade places with others that are about as frequent, and a word that occurs
    once gets a new spelling. The commonest words, the punctuation and the lengths stay.
    """
    yield texts
    if count == 1:
        return
    counts = Counter(word for text in texts for word in _WORD.findall(text))
    for number in range(1, count):
        substitutes = _substitutes(counts, random.Random(number))
        yield [_with_substitutes(text, substitutes) for text in texts]


def _substitutes(counts: Counter[str], chance: random.Random) -> dict[str, str]:
    substitutes = {}
    alike = defaultdict(list)
    for rank, (word, count) in enumerate(counts.most_common()):
        if rank < _FIXED_WORDS:
            substitutes[word] = word
        elif count == 1:
            cut = chance.randrange(len(word))
            substitutes[word] = word[cut:] + word[:cut]
        else:
            script = ord(word[0]) >> 8
            alike[count.bit_length(), len(word), word[0].isupper(), script].append(word)
    for words in alike.values():
        substitutes.update(zip(words, chance.sample(words, len(words)), strict=True))
    return substitutes


def _with_substitutes(text: str, substitutes: dict[str, str]) -> str:
    parts = _WORD.split(text)
    parts[1::2] = map(substitutes.__getitem__, parts[1::2])
    return "".join(parts)
