"""The pass that reads the inputs of `exclude`, and lists their runs of words."""

import contextlib
from collections.abc import Iterator, Sequence

from prep.config import Config
from prep.config.settings import sources_of
from prep.corpus import tables
from prep.corpus.funnel import Funnel
from prep.corpus.tables import Found
from prep.counts import Counts
from prep.curation import reading
from prep.curation.curator import Curator
from prep.curation.reading import CorpusUnit
from prep.display import listed
from prep.errors import DataError, PrepError, UsageError
from prep.runners.keys import key_of
from prep.runners.passes import Passes
from prep.sources import fields, units
from prep.sources.discovery import ALL_CONFIGS, Corpus, DiscoverySettings, discover
from prep.sources.read_state import ReadSettings
from prep.steps import excluded_runs
from prep.steps.exclude import Exclude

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
        if any(source.overrides or source.share for source in sources):
            raise UsageError("an excluded input is not cleaned or mixed. Drop those options of it.")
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


def with_excluded_runs(
    curator: Curator, corpus: Corpus, key: str, passes: Passes, counts: Counts
) -> Curator:
    """`key` is of the excluded inputs' content. `counts` takes each input's items."""
    names = sorted({file.group for file in corpus.files})
    if len(names) > excluded_runs.MAX_INPUTS:
        raise UsageError(
            f"exclude names more inputs than the limit of {excluded_runs.MAX_INPUTS:,}. Name their "
            "folder."
        )
    plain = Curator(
        ReadSettings(memory=curator.read.memory, spool_folder=curator.read.spool_folder), 0
    )
    planned = [CorpusUnit(unit, key_of(key, unit.index)) for unit in units.plan(corpus.files)]
    runs, notes = passes.over_units(
        "excluded", "Reading what is excluded", _list_runs, planned, plain, names
    )
    found = Counts()
    for note in (corpus.counts.to_dict(), *(note["counts"] for note in notes)):
        found += Counts.from_dict(note)
    _check_size(sum(note["runs"] for note in notes))
    _refuse_skipped(found)
    for name in names:
        if not found.excluded_items[name]:
            raise DataError(f"exclude: no text was found in {name}. Check it, or leave it out.")
    counts.excluded_items, counts.short_excluded_items = (
        found.excluded_items,
        found.short_excluded_items,
    )
    return curator.updated(Exclude, runs=runs, checksums=tables.checksums(runs), input_names=names)


def _list_runs(stem: str, unit: CorpusUnit, curator: Curator, names: Sequence[str]) -> Found:
    numbers = {name: number for number, name in enumerate(names)}
    writer, funnel, runs = tables.Writer(stem), Funnel(), 0
    with _as_excluded():
        for items in reading.batches(curator, unit, funnel):
            runs += excluded_runs.add_runs(
                items, [numbers[item.file.group] for item in items], writer
            )
            for item in items:
                funnel.counts.excluded_items[item.file.group] += 1
                funnel.counts.short_excluded_items[item.file.group] += int(
                    excluded_runs.is_short(item)
                )
            _check_size(runs)
    return writer.finish(), {"counts": funnel.counts.to_dict(), "runs": runs}


def _check_size(runs: int) -> None:
    if runs > excluded_runs.MAX_RUNS:
        raise UsageError(
            f"exclude holds more words than the limit of {excluded_runs.MAX_RUNS:,}. Exclude "
            "only the splits that you evaluate on. To keep a large test set apart, give it "
            "`split: test` and use --dedup near."
        )
