"""Measures documents in a pool of workers, each under several tokenizers."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prep.corpus.document import Document
from prep.corpus.normalise import NormaliseSettings, normalise_chunk
from prep.runners.pool import WorkerPool
from prep.tokenizers import loading
from prep.tokenstats.figures import Measured

_BATCH_CHARACTERS = 256 << 10
_CHARACTERS_PER_CHUNK = 100  # What handling one costs, so that tiny ones do not swell a batch.


class _Chunk(NamedTuple):
    group: str
    text: str
    built_texts: list[str | None]  # For each tokenizer, if a build would change it.
    starts_document: bool


@dataclasses.dataclass
class _Batch:
    """A task for a worker. Calling it returns each chunk's counts, by tokenizer."""

    tokenizer_paths: Sequence[str]
    chunks: list[_Chunk]

    def __call__(self) -> list[list[Measured]]:
        paths = self.tokenizer_paths
        return [
            [
                _measure(path, chunk.text, built)
                for path, built in zip(paths, chunk.built_texts, strict=True)
            ]
            for chunk in self.chunks
        ]


def measure_documents(
    documents: Iterable[Document],
    tokenizer_paths: Sequence[str],
    newlines: Sequence[str | None],
    pool: WorkerPool,
) -> Iterator[tuple[str, list[Measured]]]:
    """Yields, in order, each document's group and its counts by tokenizer.

    Args:
      documents: The sample.
      tokenizer_paths: Each tokenizer's file.
      newlines: For each tokenizer, the `substitute_newline` of a build with it.
      pool: Runs the work.
    """
    group = ""
    totals: list[Measured] = []
    for batch, results in pool.run(_batches(documents, tokenizer_paths, newlines), in_order=True):
        for chunk, measured in zip(batch.chunks, results, strict=True):
            if not chunk.starts_document:
                totals = list(map(Measured.plus, totals, measured))
                continue
            if totals:
                yield group, totals
            group, totals = chunk.group, measured
    if totals:
        yield group, totals


def _batches(
    documents: Iterable[Document], tokenizer_paths: Sequence[str], newlines: Sequence[str | None]
) -> Iterator[_Batch]:
    chunks: list[_Chunk] = []
    size = 0
    for document in documents:
        for index, text in enumerate(document.chunks()):
            by_rule = {newline: _built_text(document, text, newline) for newline in set(newlines)}
            built = [by_rule[newline] for newline in newlines]
            chunks.append(_Chunk(document.group, text, built, starts_document=index == 0))
            size += len(text) + _CHARACTERS_PER_CHUNK
            if size >= _BATCH_CHARACTERS:
                yield _Batch(tokenizer_paths, chunks)
                chunks, size = [], 0
    if chunks:
        yield _Batch(tokenizer_paths, chunks)


def _built_text(document: Document, text: str, newline: str | None) -> str | None:
    """Returns a chunk as a build would tokenise it, or None if a build leaves it unchanged."""
    settings = NormaliseSettings(dict(document.file.overrides).get("substitute_newline", newline))
    built = (
        text
        if document.origin.is_code and settings.spares_code
        else normalise_chunk(text, settings)
    )
    return None if built == text else built


def _count(flags: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(flags))


def _measure(tokenizer_path: str, text: str, built_text: str | None) -> Measured:
    tokenizer = loading.load_cached(tokenizer_path)
    ids, unknown_bytes = tokenizer.measure(text)
    return Measured(
        bytes=len(text.encode()),
        characters=len(text),
        tokens=len(ids),
        unknown_tokens=_count(ids == tokenizer.declared_ids["unk"]) if unknown_bytes else 0,
        unknown_bytes=unknown_bytes,
        fallback_bytes=_count(tokenizer.is_byte_fallback.take(ids)),
        built_tokens=len(ids if built_text is None else tokenizer.measure(built_text)[0]),
    )
