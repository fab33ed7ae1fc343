"""The pass that reads the inputs of `exclude`, and lists their runs of words."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence

from prep.config import Config
from prep.config.settings import sources_of
from prep.counts import Counts
from prep.curation import exclusion, tables
from prep.display import listed
from prep.engine import documents, passes
from prep.engine.job import Job
from prep.errors import DataError, PrepError, UsageError
from prep.runners.task import Result
from prep.runners.workspace import Workspace
from prep.sources import fields, units
from prep.sources.discovery import ALL_CONFIGS, Corpus, DiscoverySettings, discover
from prep.sources.reading import ReadSettings
from prep.sources.units import Unit

_UNREAD = ("not text", "broken link", "pipe or device")  # Reasons to skip a file.
_HOW_TO_SET_OPTIONS = (
    " Flags do not apply to excluded inputs: in a config file, give one its own input_format, "
    "text_field, hub_config or hub_split; otherwise mend or convert the file."
)


def excluded_corpus(config: Config) -> Corpus | None:
    """The options that describe the corpus do not describe these inputs."""
    if not config.exclude:
        return None
    sources = sources_of(config, "exclude")
    with _as_excluded():
        settings = DiscoverySettings(sources, text_field=fields.ALL_PROSE, hub_config=ALL_CONFIGS)
        return discover(settings, for_training=False)


@contextlib.contextmanager
def _as_excluded() -> Iterator[None]:
    try:
        yield
    except PrepError as error:
        advice = _HOW_TO_SET_OPTIONS if "--" in str(error) else ""
        raise type(error)(f"exclude: {error}{advice}") from None


def _refuse_skipped(counts: Counts) -> None:
    """What was skipped would be trained on. Pictures, and files about the data, do not count."""
    unread = {reason: count for reason, count in counts.passed_over.items() if reason in _UNREAD}
    if sum(unread.values()) > counts.media_files:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in unread.items())
        raise DataError(
            f"exclude: some files cannot be read ({reasons}), so their text could be trained on. "
            f"They are among: {listed(counts.examples)}. Convert them, or name the others."
        )


def with_excluded_runs(job: Job, corpus: Corpus, workspace: Workspace, counts: Counts) -> Job:
    """`counts` takes each input's items."""
    names = sorted({file.group for file in corpus.files})
    if len(names) > exclusion.MAX_INPUTS:
        raise UsageError(
            f"exclude names more inputs than the limit of {exclusion.MAX_INPUTS:,}. Name their "
            "folder."
        )
    read = ReadSettings(memory=job.read.memory, spool_folder=job.read.spool_folder)
    listing = passes.Pass(workspace, "exclude", "Reading what is excluded")
    reader_counts, runs = Counts(), 0
    planned = units.plan(corpus.files)
    for result in listing.over_units(
        _list_runs, dataclasses.replace(job, read=read), planned, names
    ):
        counts.excluded_items.update(result["items"])
        counts.short_excluded_items.update(result["short_items"])
        reader_counts += Counts.from_dict(result["counts"])
        runs += result["runs"]
        _check_size(runs)
    reader_counts += corpus.counts
    _refuse_skipped(reader_counts)
    for name in names:
        if not counts.excluded_items[name]:
            raise DataError(f"exclude: no text was found in {name}. Check it, or leave it out.")
    return job.knowing(excluded_runs=listing.table("runs"), excluded_inputs=tuple(names))


def _list_runs(stem: str, job: Job, unit: Unit, names: Sequence[str]) -> Result:
    numbers = {name: number for number, name in enumerate(names)}
    writer = tables.Writer(stem)
    counts, own, runs = Counts(), Counts(), 0
    with _as_excluded():
        for items in documents.read_batches(job, unit, counts):
            runs += exclusion.add_runs(items, [numbers[item.file.group] for item in items], writer)
            for item in items:
                own.excluded_items[item.file.group] += 1
                own.short_excluded_items[item.file.group] += int(exclusion.is_short(item))
            if runs > exclusion.MAX_RUNS:
                break
    _check_size(runs)
    return passes.result_of(runs=writer.finish()) | {
        "counts": counts.to_dict(),
        "items": dict(own.excluded_items),
        "short_items": dict(own.short_excluded_items),
        "runs": runs,
    }


def _check_size(runs: int) -> None:
    if runs > exclusion.MAX_RUNS:
        raise UsageError(
            f"exclude holds more words than the limit of {exclusion.MAX_RUNS:,}. Exclude only the "
            "splits that you evaluate on. To keep a large test set apart, give it `split: test` "
            "and use --dedup near."
        )
