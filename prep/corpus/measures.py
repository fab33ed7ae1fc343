"""The fields that are computed when something names them: `words`, `bytes` and `domain`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep.corpus import addresses, words
from prep.corpus.addresses import URL_PATHS
from prep.corpus.batches import Batch
from prep.corpus.columns import gather

WORDS, BYTES, DOMAIN = "words", "bytes", "domain"

_IS_IN_WORD = bytes(not chr(code).isspace() for code in range(256))


def word_counts(batch: Batch) -> NDArray[np.int64]:
    """Returns `words.count` of each document, in all its chunks."""
    texts = batch.texts.strings
    is_ascii = np.fromiter(map(str.isascii, texts), bool, len(texts))
    in_ascii, others = np.flatnonzero(is_ascii), np.flatnonzero(~is_ascii)
    counts = np.zeros(len(texts), np.int64)
    counts[in_ascii] = _ascii_word_counts(gather(texts, in_ascii), batch.texts.sizes[in_ascii])
    counts[others] = list(map(words.count, gather(texts, others)))
    for place in batch.long_places:
        counts[place] += sum(map(words.count, batch.rests.values[place]))
    return counts


def _ascii_word_counts(texts: list[str], sizes: NDArray[np.int64]) -> NDArray[np.intp]:
    """Counts the starts of words in all the texts at once, with no list of words for each."""
    is_in_word = np.frombuffer(" ".join(["", *texts]).encode().translate(_IS_IN_WORD), np.uint8)
    word_starts = np.flatnonzero(is_in_word[1:] > is_in_word[:-1])
    return np.diff(word_starts.searchsorted((sizes + 1).cumsum()), prepend=0)


def urls(batch: Batch) -> list[Any]:
    """Returns each document's address, or a list of them, or something false."""
    found = batch.fields.values_at(URL_PATHS[0])
    for path in URL_PATHS[1:] if not all(found) else ():
        others = batch.fields.values_at(path)
        found = [url or other for url, other in zip(found, others, strict=True)]
    return found


def domains(batch: Batch) -> list[str | None]:
    """Returns the host of each document's address: 'https://www.A.org/b' -> 'a.org'."""
    first_urls = (url[0] if url and isinstance(url, list) else url for url in urls(batch))
    return list(map(_without_www, map(addresses.host_of, first_urls)))


@functools.lru_cache(maxsize=1 << 14)
def _without_www(host: str) -> str | None:
    return host.rstrip(".").removeprefix("www.") or None


MEASURES: dict[str, Callable[[Batch], list[Any]]] = {
    WORDS: lambda batch: word_counts(batch).tolist(),
    BYTES: lambda batch: batch.sizes().tolist(),
    DOMAIN: domains,
}
