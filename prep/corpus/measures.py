"""The fields that are computed when something names them: `words`, `bytes` and `domain`."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep import _core
from prep.corpus import addresses, characters, words
from prep.corpus.addresses import URL_PATHS
from prep.corpus.batches import Batch
from prep.corpus.fields import Fields
from prep.corpus.texts import Texts, for_core

WORDS, BYTES, DOMAIN = "words", "bytes", "domain"

# It matches once at each line's start.
_USUAL_DOMAIN = re.compile(r"\n(?:https?://(?:www\.|)([a-z0-9.-]{1,250})(?<!\.)(?![^/?#\n])|)")


def word_counts(batch: Batch) -> NDArray[np.int64]:
    """Returns `words.count` of each document, in all its chunks."""
    if batch.texts.word_counts is None:
        batch.texts.word_counts = _word_counts(batch.texts)
    counts = batch.texts.word_counts.copy()
    for place in batch.long_places:
        counts[place] += sum(map(words.count, batch.rests.values[place]))
    return counts


def _word_counts(texts: Texts) -> NDArray[np.int64]:
    if _core.in_use():
        from prep._core import native

        return native.count_words(characters.compiled_classes(), for_core(texts))
    return np.fromiter(map(words.count, texts), np.int64, len(texts))


def urls(fields: Fields) -> list[Any]:
    """Returns each document's URL or list of URLs, or a false value if it has none."""
    values = fields.values_at(URL_PATHS[0])
    for path in URL_PATHS[1:] if not all(values) else ():
        others = fields.values_at(path)
        if any(others):
            values = [url or other for url, other in zip(values, others, strict=True)]
    return values


def domains(batch: Batch) -> list[str | None]:
    """Returns the host of each document's address: 'https://www.A.org/b' -> 'a.org'."""
    url_values = urls(batch.fields)
    if not any(url_values):
        return [None] * len(batch)
    hosts: list[Any] = _usual_domains(url_values)
    for place in () if all(hosts) else [place for place, name in enumerate(hosts) if not name]:
        hosts[place] = domain_of(url_values[place])
    return hosts


def _usual_domains(url_values: list[Any]) -> list[str]:
    """Returns each URL's domain, in a single search. A URL of an unusual form gives ''."""
    try:
        lines = "\n".join(["", *url_values])
    except TypeError:
        lines = "\n".join(["", *(url if type(url) is str else "" for url in url_values)])
    hosts = _USUAL_DOMAIN.findall(lines)
    return hosts if len(hosts) == len(url_values) else [""] * len(url_values)


def domain_of(url: Any) -> str | None:
    host = addresses.host_of(url[0] if isinstance(url, list) else url) if url else ""
    return host.rstrip(".").removeprefix("www.") or None


MEASURES: dict[str, Callable[[Batch], list[Any]]] = {
    WORDS: lambda batch: word_counts(batch).tolist(),
    BYTES: lambda batch: batch.sizes().tolist(),
    DOMAIN: domains,
}
