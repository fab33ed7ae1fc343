"""`--dry_run`: what a build would make, going by a sample. It writes nothing that lasts."""

import dataclasses
import itertools
import math
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prep import display, storage
from prep.config import Config
from prep.config.settings import out_of, record_format_of, settings_for, stored_settings
from prep.counts import Counts
from prep.curation import benchmarks, report
from prep.curation.curator import Curator, curator_for
from prep.dataset.manifest import stored_in
from prep.dataset.writer import DatasetWriter
from prep.engine import (
    crawl,
    defaults,
    forecast_tokens,
    front,
    pipeline,
    provenance,
    run,
    space,
)
from prep.engine.forecast_sample import Seen, documents_in, look, sample_windows
from prep.engine.run import ChosenTokenizer
from prep.errors import DataError, PrepError, system_failures
from prep.options import cluster
from prep.records import names
from prep.runners import resources
from prep.runners.local import InProcess
from prep.runners.workspace import Workspace
from prep.selection import mixing, sampling, windows
from prep.selection.splits import Selector
from prep.selection.windows import Stratum
from prep.sources import listed_files
from prep.sources.discovery import Corpus, DiscoverySettings, discover
from prep.tokenizers import compatibility
from prep.tokenizers.base import Tokenizer

_MAX_CHECKSUMMED_BYTES = 1 << 30
_RECORDS_TO_REFUSE = 1000  # For a field that none of them has.
_SHOWN_DOCUMENTS = 3
_SHOWN_CHARACTERS = 2000
# As measured by `benchmarks/`: what the rest of a build costs, in times its tokenising.
_BACK_HALF, _EACH_MATCHER = 0.7, 1.2
_START_UP_SECONDS, _TRAINING_SECONDS = 1, 6
_READ_BYTES_PER_SECOND, _DOCUMENT_BYTES_PER_SECOND = 200e6, 50e6


class Input(NamedTuple):
    """A stratum, with how it is read, and the documents and bytes of text that it would give."""

    stratum: Stratum
    files: int
    size: int
    formats: list[str]
    documents: int
    text_bytes: int


class Forecast(NamedTuple):
    """What is to be expected.

    Attributes:
      config: Fitted to the tokenizer.
      sampled_bytes: Of the inputs as they are stored.
      is_whole: Whether the sample is all of them.
      one_sided: The files that could be sampled only from the starts of long stretches.
      inputs: In order.
      examples: The place and the start of a few documents, as the model would see them.
      counts: Scaled up. `tokens` and `group_tokens` are after weights, shares and any budget.
      unforeseen: The steps that need the whole corpus, and were not run.
      disk_bytes, scratch_bytes: Of the dataset, and of the work.
      seconds, workers: The time, on so many cores.
    """

    config: Config
    sampled_bytes: int
    is_whole: bool
    one_sided: list[str]
    inputs: list[Input]
    examples: list[tuple[str, str]]
    counts: Counts
    unforeseen: list[str]
    disk_bytes: int
    scratch_bytes: int
    seconds: float
    workers: int


@system_failures()
def of(config: Config) -> Forecast:
    """Raises what the build would, as far as a sample shows it."""
    out = storage.absolute(out_of(config))
    DatasetWriter.require_folder(out)
    given = pipeline.given_tokenizer(config)
    config = defaults.fitted(config, given)
    curator, chosen = curator_for(config), None
    workers = _workers(config, curator, given)
    if given:
        chosen = run.choose(given, config, trained=False)
        compatibility.check(record_format_of(config), given.label, chosen.description)
    corpus = discover(settings_for(DiscoverySettings, config))
    excluded = benchmarks.excluded_corpus(config)
    _check_folder(out, config, curator, corpus, excluded, chosen)
    mixing.require_languages(config, corpus.files)

    sample = sample_windows(corpus.files, curator)
    steps = curator.only([kind for kind in curator.kinds if not kind.needs_store])
    with tempfile.TemporaryDirectory(prefix="prep-") as folder:
        steps = steps.prepared(front.passes_in(Workspace(folder, InProcess(), progress=False)))
        selector = settings_for(
            Selector, config, curator=steps, group_weights={}, share_weights={}, sample=None
        )
        seen = [look(window, selector, window is sample.windows[0]) for window in sample.windows]
    is_whole = all(math.isclose(one.scale, 1) for one in seen)
    one_sided = sorted(
        {
            window.parts[0].file.name
            for window in sample.windows
            if window.is_one_sided and not is_whole
        }
    )
    counts = _what_was_read(seen, corpus, steps, is_whole, one_sided)
    inputs = list(_inputs(sample, seen))
    seconds = sum(one.seconds * one.scale for one in seen)
    seconds += sum(max(one.size, one.text_bytes) for one in inputs) / _READ_BYTES_PER_SECOND
    examples = _examples(seen)
    if record_format_of(config).holds_documents:
        seconds += _count_documents(seen, counts)
    else:
        chosen = chosen or forecast_tokens.trained(config, seen)
        matchers = len(curator.kinds) - len(steps.kinds)
        seconds += forecast_tokens.count_tokens(config, seen, chosen, counts) * (
            1 + _BACK_HALF + _EACH_MATCHER * matchers
        )
        examples = [(place, _as_seen(text, chosen)) for place, text in examples]
    seconds = _START_UP_SECONDS + max(seconds / workers, crawl.least_seconds(corpus))
    if chosen and not given:
        text_bytes = sum(one.text_bytes for one in inputs)
        seconds += _TRAINING_SECONDS * min(text_bytes / sampling.SAMPLE_BYTES, 1)

    plan = front.Plan(config, curator, corpus, (), excluded, "")
    needs = space.needs_of(plan, counts, chosen.vocabulary.dtype.itemsize if chosen else 0)
    work_dir = None if config.work_dir is None else os.fspath(config.work_dir)
    space.require(plan, needs, space.scratch_root(out, work_dir, config.runner == "local"), out)
    return Forecast(
        config,
        min(round(sum(one.size for one in seen)), sample.sizes.total()),
        is_whole,
        one_sided,
        inputs,
        examples,
        counts,
        [kind.name() for kind in curator.kinds if kind not in steps.kinds],
        needs.shards,
        needs.runs + needs.stored,
        seconds,
        workers,
    )


def _workers(config: Config, curator: Curator, given: Tokenizer | None) -> int:
    if config.cluster:
        jobs = cluster.parse(config.cluster)
        return jobs.jobs * jobs.cores
    if config.runner != "local":
        return resources.allowed_cores()
    return pipeline.budget_for(config, curator, given)(
        settings_for(resources.Limits, config)
    ).workers


def _check_folder(
    out: str,
    config: Config,
    curator: Curator,
    corpus: Corpus,
    excluded: Corpus | None,
    chosen: ChosenTokenizer | None,
) -> None:
    """Large inputs are taken to be those of any dataset that is there, if their size is.

    So are those of a long list, if their number is.
    """
    writer = DatasetWriter(out)
    writer.survey()
    if listed_files.has_estimates(corpus):
        _, inputs = crawl.provisional_plan(config, curator, corpus, excluded, InProcess())
        pipeline.require_room(writer, config, inputs, chosen)
        return
    if writer.was_finished and not config.overwrite:
        inputs, size = stored_in(out).inputs, sum(file.entry.size for file in corpus.files)
        if size <= _MAX_CHECKSUMMED_BYTES:
            uncached = dataclasses.replace(config, cache_dir=None)
            _, inputs = provenance.planned(uncached, curator, corpus, excluded, InProcess(), False)
        elif size != inputs["size"]:
            inputs = inputs | {"fingerprint": ""}
        description = chosen.description if chosen else None
        pipeline.require_same_recipe(
            out, provenance.Recipe(stored_settings(config), inputs, description)
        )
    is_trained = not (chosen or record_format_of(config).holds_documents)
    vocabulary = (
        chosen.tokenizer.file_name if chosen else names.SENTENCEPIECE if is_trained else None
    )
    writer.require_room(vocabulary, chosen.tokenizer.data if chosen else None)


def _what_was_read(
    seen: Sequence[Seen], corpus: Corpus, steps: Curator, is_whole: bool, one_sided: list[str]
) -> Counts:
    """Raises if the sample is all of the input, or is large, and the build would refuse it."""
    unscaled, counts = Counts(), Counts()
    for one in seen:
        unscaled += one.funnel.counts
        counts += one.funnel.counts.scaled(one.scale)
    try:
        if is_whole or sum(one.funnel.documents_read for one in seen) >= _RECORDS_TO_REFUSE:
            front.require_fields(steps, unscaled, is_whole)
            report.require_some_kept(unscaled)
        if not any(one.batches for one in seen):
            if is_whole:
                raise front.no_text(corpus, unscaled)
            raise DataError("No text is left. Check the inputs, --text_field and the steps.")
    except PrepError as error:
        if is_whole:
            raise
        extent = f", with only the start of {display.listed(one_sided)}" if one_sided else ""
        raise type(error)(
            f"{error} That is so in a sample{extent}. The whole input may differ."
        ) from None
    counts += corpus.counts
    counts.steps = [kind.name() for kind in steps.kinds]
    return counts


def _inputs(sample: windows.Sample, seen: Sequence[Seen]) -> Iterator[Input]:
    for stratum, files in sample.files.items():
        own = [one for one in seen if one.stratum == stratum]
        formats = sorted({name for one in own for name in one.formats})
        documents = sum(one.funnel.documents_read * one.scale for one in own)
        text = sum(one.funnel.counts.bytes_in * one.scale for one in own)
        text = text or sum(
            assigned.document.size() * scale for assigned, scale in documents_in(own)
        )
        yield Input(stratum, files, sample.sizes[stratum], formats, round(documents), round(text))


def _examples(seen: Sequence[Seen]) -> list[tuple[str, str]]:
    batches = [batch for one in seen for batch in one.batches]
    count = min(_SHOWN_DOCUMENTS, sum(map(len, batches)))
    found = {}
    for step in range(count):
        batch = batches[len(batches) * step // count]
        document = batch.documents[len(batch) * (step + 1) // (count + 1)]
        place = document.id.place(None if document.id.first_byte else 0)
        found[place] = document.text[:_SHOWN_CHARACTERS]
    return list(found.items())


def _as_seen(text: str, chosen: ChosenTokenizer) -> str:
    tokenizer, vocabulary, _ = chosen
    ids = tokenizer.escape_special_tokens(tokenizer.encode([text]), vocabulary).ids.tolist()
    parts = (
        tokenizer.names[vocabulary.unk or 0] if is_unknown else tokenizer.decode(list(group))
        for is_unknown, group in itertools.groupby(ids, lambda index: index == vocabulary.unk)
    )
    return "".join(parts)


def _count_documents(seen: Sequence[Seen], counts: Counts) -> float:
    """Returns the seconds that writing them would take."""
    sizes: dict[str, float] = defaultdict(float)
    documents: dict[str, float] = defaultdict(float)
    for (document, split, weight, _), scale in documents_in(seen):
        sizes[document.group] += document.size() * weight * scale
        documents[split] += weight * scale
    counts.records = Counter({split: round(count) for split, count in documents.items()})
    counts.documents, counts.text_bytes = counts.records.total(), round(sum(sizes.values()))
    return counts.text_bytes / _DOCUMENT_BYTES_PER_SECOND
