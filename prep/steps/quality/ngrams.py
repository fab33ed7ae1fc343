"""The runs of words that a document repeats."""

import itertools
from collections import Counter


def repeated_characters(words: list[str], max_top_n: int, max_n: int) -> list[int]:
    """Returns the characters in repeated n-grams, for n from 2 to `max_n` while any repeats.

    Up to `max_top_n`, it is the characters in all occurrences of the most frequent n-gram, with
    spaces; of equals, the earliest counts. From there on, it is those in all repeats.

        (['a', 'bb', 'c', 'a', 'bb', 'c'], 2, 9) -> [8, 4]
    """
    # Only an n-gram that repeats can start a longer one that does, so these dwindle quickly.
    ngrams = dict(enumerate(map(" ".join, itertools.pairwise(words))))  # By their first words.
    characters = []
    for n in range(2, max_n + 1):
        counts = Counter(ngrams.values())
        ngrams = {start: ngram for start, ngram in ngrams.items() if counts[ngram] > 1}
        if not ngrams:
            break
        ((top, count),) = counts.most_common(1)
        characters.append(len(top) * count if n <= max_top_n else _in_repeats(ngrams, n))
        ngrams.pop(len(words) - n, None)
        ngrams = {start: f"{ngram} {words[start + n]}" for start, ngram in ngrams.items()}
    return characters


def _in_repeats(ngrams: dict[int, str], n: int) -> int:
    """Returns the characters, without spaces, in the n-grams that repeat an earlier one.

    An n-gram that overlaps one counted before is skipped.
    """
    seen = set()
    characters = next_start = 0
    for start, ngram in ngrams.items():
        if start < next_start:
            continue
        if ngram in seen:
            characters += len(ngram) - (n - 1)
            next_start = start + n
        seen.add(ngram)
    return characters
