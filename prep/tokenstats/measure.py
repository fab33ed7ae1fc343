"""Streams the sample through one pool of workers, and adds up what they measure."""

import contextlib
import csv
import dataclasses
import logging
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from prep import display, storage
from prep.config.options import Config, PathLike, tokenizers_of
from prep.errors import DataError, UsageError, system_failures
from prep.runners import resources
from prep.runners.pool import Pool
from prep.sources import discovery
from prep.sources.model import Document
from prep.tokenizers import loading
from prep.tokenstats import figures, report
from prep.tokenstats.figures import Measured, Row
from prep.tokenstats.sample import Sampler

_BATCH_CHARACTERS = 256 << 10

_Result = tuple[str, list[Measured]]  # A document's group, and its counts by tokenizer.


@dataclasses.dataclass
class _Batch:
    tokenizer_paths: Sequence[str]
    documents: list[tuple[str, Document]]

    def __call__(self) -> list[list[Measured]]:
        return [
            [_measure(path, document.text) for path in self.tokenizer_paths]
            for _, document in self.documents
        ]


def _measure(path: str, text: str) -> Measured:
    tokenizer = loading.cached(path)
    ids, unknown_bytes = tokenizer.measure(text)
    unknown = int((ids == tokenizer.declared["unk"]).sum()) if unknown_bytes else 0
    fallback = int(tokenizer.bytes_as_pieces.take(ids).sum())
    return Measured(len(text.encode()), len(text), len(ids), unknown, unknown_bytes, fallback)


def _batches(paths: Sequence[str], documents: Iterable[tuple[str, Document]]) -> Iterator[_Batch]:
    batch, size = _Batch(paths, []), 0
    for entry in documents:
        batch.documents.append(entry)
        size += len(entry[1].text) + 100
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = _Batch(paths, []), 0
    if batch.documents:
        yield batch


def _whole_documents(results: Iterable[tuple[_Batch, list[list[Measured]]]]) -> Iterator[_Result]:
    last: _Result | None = None
    for batch, measured in results:
        for (group, document), own in zip(batch.documents, measured, strict=True):
            if last and document.continued:
                last = group, list(map(Measured.plus, last[1], own))
                continue
            if last:
                yield last
            last = group, own
    if last:
        yield last


def _labels(names: Sequence[str]) -> list[str]:
    """A file goes by its name alone, where that tells it from the others."""
    short = [os.path.basename(name) if os.path.exists(name) else name for name in names]
    uses = Counter(short)
    return [label if uses[label] == 1 else name for label, name in zip(short, names, strict=True)]


@contextlib.contextmanager
def _document_log(path: PathLike | None) -> Iterator[Callable[[list[object]], object]]:
    if path is None:
        yield lambda _: None
        return
    with (
        storage.writing(os.fspath(path)) as temporary,
        open(temporary, "w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["group", "tokenizer", "document", *Measured._fields])
        yield lambda cells: writer.writerow(map(report.cell, cells))


@system_failures()
def stats(
    config: Config, *, per_document: PathLike | None = None, progress: bool = False
) -> list[Row]:
    """Measures `config.inputs` under each of `config.tokenizer`, which may be a list.

    Returns a dict for each group and tokenizer, as `prep stats --json` writes them. Text is
    measured as it is stored. `per_document` names a CSV file for each document's own counts.
    """
    names = list(dict.fromkeys(tokenizers_of(config)))
    if not names:
        raise UsageError("Name a tokenizer to measure, with --tokenizer.")
    labels, sampler = _labels(names), Sampler(config)
    sums: defaultdict[str, list[figures.Sums]] = defaultdict(
        lambda: [figures.Sums() for _ in names]
    )
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="prep-"))
        paths = [f"{folder}/{index}" for index in range(len(names))]
        for name, path in zip(names, paths, strict=True):
            storage.write(path, loading.load(name).data)
        corpus = discovery.discover(config)
        budget = resources.budget(
            config, sum(map(os.path.getsize, paths)), trains=False, tensorflow=False
        )
        pool = stack.enter_context(contextlib.closing(Pool(budget.workers, budget.promised)))
        log = stack.enter_context(_document_log(per_document))
        bar = stack.enter_context(display.progress_bar("Measuring", None, "B", shown=progress))
        numbers: Counter[str] = Counter()
        results = pool.run(_batches(paths, sampler.documents(corpus.files)), in_order=True)
        for group, measured in _whole_documents(results):
            for label, own, one in zip(labels, sums[group], measured, strict=True):
                own.add(one)
                log([group, label, numbers[group], *one])
            numbers[group] += 1
            bar.update(measured[0].bytes)
    if not sums:
        raise DataError("The input holds no text to measure. Check it, and --text_field.")
    sampler.counts += corpus.counts
    for note in sampler.counts.notes():
        logging.getLogger("prep").info(note)
    rows: list[Row] = []
    for group in sorted(sums):
        own_rows = [
            figures.row(group, label, own, sampler.corpus_bytes[group], config)
            for label, own in zip(labels, sums[group], strict=True)
        ]
        figures.mark_best(own_rows)
        rows += own_rows
    return rows
