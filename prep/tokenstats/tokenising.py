"""Measures documents in a pool of workers, each under several tokenizers."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep.corpus.document import Document
from prep.corpus.normalise import NormaliseSettings, normalise_chunk
from prep.runners.pool import WorkerPool
from prep.tokenizers import loading
from prep.tokenizers.base import FlatIds, Tokenizer
from prep.tokenstats.figures import Measured

_BATCH_CHARACTERS = 256 << 10
_CHARACTERS_PER_CHUNK = 100  # What handling one costs, so that tiny ones do not swell a batch.


@dataclasses.dataclass
class _Batch:
    """A task for a worker: chunks of documents, with a list for each thing known of them.

    Calling it returns their counts, as an array [chunks, tokenizers, fields of `Measured`].
    """

    tokenizer_paths: Sequence[str]
    newlines: Sequence[str | None]
    texts: list[str] = dataclasses.field(default_factory=list)
    groups: list[str] = dataclasses.field(default_factory=list)
    starts_document: list[bool] = dataclasses.field(default_factory=list)
    overrides: list[tuple[tuple[str, Any], ...]] = dataclasses.field(default_factory=list)
    is_code: list[bool] = dataclasses.field(default_factory=list)

    def __call__(self) -> NDArray[np.int64]:
        built = {newline: self._built_texts(newline) for newline in set(self.newlines)}
        by_tokenizer = [
            _measure(loading.load_cached(path), self.texts, built[newline])
            for path, newline in zip(self.tokenizer_paths, self.newlines, strict=True)
        ]
        return np.stack(by_tokenizer, axis=1)

    def _built_texts(self, newline: str | None) -> list[str]:
        """Returns the chunks as a build would tokenise them."""
        make_settings = functools.cache(NormaliseSettings)
        all_settings = [
            make_settings(dict(overrides).get("substitute_newline", newline))
            for overrides in self.overrides
        ]
        return [
            text if is_code and settings.spares_code else normalise_chunk(text, settings)
            for text, is_code, settings in zip(self.texts, self.is_code, all_settings, strict=True)
        ]


def measure_documents(
    documents: Iterable[Document],
    tokenizer_paths: Sequence[str],
    newlines: Sequence[str | None],
    pool: WorkerPool,
) -> Iterator[tuple[list[str], NDArray[np.int64]]]:
    """Yields the documents' groups and counts, in order and many at a time.

    The counts are an array [documents, tokenizers, fields of `Measured`].

    Args:
      documents: The sample.
      tokenizer_paths: Each tokenizer's file.
      newlines: For each tokenizer, the `substitute_newline` of a build with it.
      pool: Runs the work.
    """
    # A batch's last document may go on in the next batch, so it is held back.
    groups: list[str] = []
    totals = np.zeros((0, len(tokenizer_paths), len(Measured._fields)), np.int64)
    for batch, counts in pool.run(_batches(documents, tokenizer_paths, newlines), in_order=True):
        starts = np.flatnonzero([True] * len(groups) + batch.starts_document)
        totals = np.add.reduceat(np.concatenate([totals, counts]), starts)
        groups += itertools.compress(batch.groups, batch.starts_document)
        yield groups[:-1], totals[:-1]
        groups, totals = groups[-1:], totals[-1:]
    yield groups, totals


def _batches(
    documents: Iterable[Document], tokenizer_paths: Sequence[str], newlines: Sequence[str | None]
) -> Iterator[_Batch]:
    batch, size = _Batch(tokenizer_paths, newlines), 0
    for document in documents:
        origin = document.origin
        for index, text in enumerate(document.chunks()):
            batch.texts.append(text)
            batch.groups.append(origin.group)
            batch.starts_document.append(index == 0)
            batch.overrides.append(origin.file.overrides)
            batch.is_code.append(origin.is_code)
            size += len(text) + _CHARACTERS_PER_CHUNK
            if size >= _BATCH_CHARACTERS:
                yield batch
                batch, size = _Batch(tokenizer_paths, newlines), 0
    if batch.texts:
        yield batch


def _count_by_text(flags: NDArray[np.bool_], encoded: FlatIds) -> NDArray[np.intp]:
    """Returns how many of each text's tokens are flagged."""
    return np.diff(np.flatnonzero(flags).searchsorted(encoded.offsets))


def _measure(tokenizer: Tokenizer, texts: list[str], built_texts: list[str]) -> NDArray[np.int64]:
    """Returns an array [texts, fields of `Measured`]."""
    ids, unknown_bytes = zip(*map(tokenizer.measure, texts), strict=True)
    encoded = FlatIds.from_arrays(ids)
    unknown_tokens = np.zeros(len(texts), np.int64)
    if any(unknown_bytes):
        unknown_ids = _count_by_text(encoded.ids == tokenizer.declared_ids["unk"], encoded)
        unknown_tokens = np.where(unknown_bytes, unknown_ids, 0)
    columns: dict[str, Any] = {
        "bytes": [len(text.encode()) for text in texts],
        "characters": list(map(len, texts)),
        "tokens": np.diff(encoded.offsets),
        "unknown_tokens": unknown_tokens,
        "unknown_bytes": unknown_bytes,
        "fallback_bytes": _count_by_text(tokenizer.is_byte_fallback.take(encoded.ids), encoded),
        "built_tokens": [
            len(text_ids if built == text else tokenizer.measure(built)[0])
            for text, built, text_ids in zip(texts, built_texts, ids, strict=True)
        ],
    }
    return np.array([columns[name] for name in Measured._fields], np.int64).T
