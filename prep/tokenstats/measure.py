"""`prep.stats`: wires the sample, the tokenizers and the figures together."""

import contextlib
import csv
import functools
import io
import itertools
import logging
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from prep import display, hints, storage
from prep.config import Config, PathLike
from prep.config.settings import record_format_of, settings_for, tokenizers_of
from prep.errors import DataError, UsageError, system_failures
from prep.formats import ownership
from prep.inputs.find.discovery import DiscoverySettings, discover
from prep.inputs.read.read_state import ReadSettings
from prep.options import values
from prep.runners import resources
from prep.runners.pool import WorkerPool
from prep.tokenizers import compatibility, loading
from prep.tokenstats import figures, report
from prep.tokenstats.figures import Measured, Row, Sums
from prep.tokenstats.sample import Sampler
from prep.tokenstats.tokenising import measure_documents


@system_failures()
def stats(
    config: Config, *, per_document: PathLike | None = None, progress: bool = False
) -> list[Row]:
    """Measures `config.inputs`, as they are stored, under each of `config.tokenizer`.

    Args:
      config: Its `tokenizer` may be a list.
      per_document: A CSV file to write each document's own counts to.
      progress: Whether to show a bar on stderr.

    Returns:
      A dict for each group and tokenizer, as `prep stats --json` writes them.
    """
    outputs = {} if per_document is None else {"per_document": values.path(per_document)}
    return measure(config, outputs, progress)


def measure(config: Config, outputs: Mapping[str, str], progress: bool) -> list[Row]:
    """Does the work of `stats`, after checking that no output file is also an input.

    `outputs` has each output's path, by the name of its option.
    """
    names = list(dict.fromkeys(tokenizers_of(config)))
    if not names:
        raise UsageError("Name a tokenizer to measure, with --tokenizer.")
    labels = _labels(names)
    sampler = Sampler(
        config.max_documents,
        settings_for(
            ReadSettings,
            config,
            spool_folder=None,
            keeps_fields=False,
            wanted_fields=(),
            keeps_profiled_fields=False,
        ),
    )
    sums: defaultdict[str, list[Sums]] = defaultdict(lambda: [Sums() for _ in names])
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="prep-"))
        paths = [f"{folder}/{index}" for index in range(len(names))]
        newlines = []
        for name, path in zip(names, paths, strict=True):
            tokenizer = loading.load(name)
            storage.write(path, tokenizer.data)
            newlines.append(compatibility.newline_for(config, tokenizer))
        limits = settings_for(resources.Limits, config)
        tokenizer_bytes = sum(map(os.path.getsize, paths))
        fitted = resources.fit_workers(limits, tokenizer_bytes, trains=False, tensorflow=False)
        pool = WorkerPool(fitted.workers, fitted.memory_limit, may_fork=True)
        stack.callback(pool.close)
        input_files = discover(settings_for(DiscoverySettings, config), for_training=False)
        inputs = (file.entry.path for file in input_files.files)
        ownership.check_outputs(
            outputs, itertools.chain(inputs, *map(loading.candidate_paths, names))
        )
        with (
            _document_log(outputs.get("per_document"), labels) as log,
            display.progress_bar("Measuring", None, "B", shown=progress) as bar,
        ):
            documents = sampler.documents(input_files.files)
            for groups, counts in measure_documents(documents, paths, newlines, pool):
                _add_to_sums(sums, groups, counts)
                log(groups, counts)
                bar.update(int(counts[:, 0, Measured._fields.index("bytes")].sum()))
    if not sums:
        raise DataError("The input holds no text to measure. Check it, and --text_field.")
    sampler.counts += input_files.counts
    hints.log(sampler.counts)
    if len(sums) == 1 and len({os.path.dirname(file.name) for file in input_files.files}) > 1:
        logging.getLogger("prep").info("All text is one language. %s", hints.HOW_TO_GET_LANGUAGES)

    rows: list[Row] = []
    for group in sorted(sums):
        group_rows = [
            figures.row(group, label, totals, sampler.corpus_bytes[group], record_format_of(config))
            for label, totals in zip(labels, sums[group], strict=True)
        ]
        figures.mark_best(group_rows)
        rows += group_rows
    return rows


def _labels(names: Sequence[str]) -> list[str]:
    """Returns a label for each tokenizer: a file's base name, if that is unique."""
    short = [os.path.basename(name) if os.path.exists(name) else name for name in names]
    uses = Counter(short)
    return [label if uses[label] == 1 else name for label, name in zip(short, names, strict=True)]


def _add_to_sums(
    sums: Mapping[str, list[Sums]], groups: list[str], counts: NDArray[np.int64]
) -> None:
    """Adds what `measure_documents` yields to the sums of each group and tokenizer."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, group in enumerate(groups):
        places[group].append(place)
    for group, group_places in places.items():
        for tokenizer, tokenizer_sums in enumerate(sums[group]):
            tokenizer_sums.add(counts[group_places, tokenizer].T.tolist())


@contextlib.contextmanager
def _document_log(
    path: str | None, labels: Sequence[str]
) -> Iterator[Callable[[list[str], NDArray[np.int64]], None]]:
    """Yields a function that writes what `measure_documents` yields to the CSV file, if any."""
    if path is None:
        yield lambda groups, counts: None
        return
    seen: Counter[str] = Counter()
    cell = functools.cache(report.spreadsheet_cell)

    def log(groups: list[str], counts: NDArray[np.int64]) -> None:
        for group, by_tokenizer in zip(groups, counts.tolist(), strict=True):
            for label, measured in zip(labels, by_tokenizer, strict=True):
                writer.writerow([cell(group), cell(label), seen[group], *measured])
            seen[group] += 1

    with (
        storage.writing(path) as binary,
        io.TextIOWrapper(binary, encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["group", "tokenizer", "document", *Measured._fields])
        yield log
