"""The passes of curation. Each leaves a table, which the later reads of a unit go by.

lines     count each unit's lines -> list those to take out
survey    screen each unit, and sign what is left -> link equal keys -> find the clusters
"""

import dataclasses
import functools
import heapq
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from prep.counts import Counts
from prep.curation import clusters, funnel, lines, signatures, tables
from prep.curation.funnel import Examples, Funnel
from prep.curation.tables import Table
from prep.engine import documents, excluding, passes
from prep.engine.job import Job
from prep.errors import DataError
from prep.runners.task import Result
from prep.runners.workspace import Workspace
from prep.sources.discovery import Corpus
from prep.sources.units import Unit
from prep.transforms.normalise import NormaliseSettings, normalise


class Curated(NamedTuple):
    """The job with its findings, and what the passes counted and kept as examples."""

    job: Job
    counts: Counts
    examples: Examples


def curate(
    job: Job,
    units: Sequence[Unit],
    excluded: Corpus | None,
    workspace: Workspace,
    is_read_again: bool,
) -> Curated:
    """Runs the passes that the job needs.

    Args:
      job: With no findings.
      units: All of its own.
      excluded: The inputs of `exclude`.
      workspace: Runs the tasks.
      is_read_again: Whether the input is read more than once after this. If not, and with no dedup,
        that one read does the screening.
    """
    counts, examples = Counts(), Examples()
    if excluded:
        job = excluding.with_excluded_runs(job, excluded, workspace, counts)
    if job.curation.max_line_repeats:
        job = _with_repeated_lines(job, units, workspace)
    screens = set(job.curation.steps) - {"max_tokens"}
    if not screens or (job.curation.dedup == "none" and not is_read_again):
        return Curated(job, counts, examples)

    survey = passes.Pass(workspace, "survey", "Screening")
    for result in survey.over_units(_survey, job, units):
        counts += Counts.from_dict(result["counts"])
        examples += Examples.from_dict(result["examples"])
    require_some_kept(counts)
    job = job.knowing(screened_out=survey.table("dropped"))
    if job.curation.dedup != "none":
        job = _with_duplicates(job, survey.table("keys"), workspace)
    return Curated(job, counts, examples)


def require_some_kept(counts: Counts) -> None:
    if 0 < counts.documents_in.total() == counts.documents_removed.total():
        reasons = "; ".join(f"{count:,} x {reason}" for reason, count in counts.dropped.items())
        advice = " Gopher's rules are for English prose." if "quality: " in reasons else ""
        raise DataError(f"Every document was dropped ({reasons}).{advice} Relax those options.")


def _with_repeated_lines(job: Job, units: Sequence[Unit], workspace: Workspace) -> Job:
    listing = passes.Pass(workspace, "lines", "Listing lines")
    list(listing.over_units(_list_lines, job, units))
    counting = passes.Pass(workspace, "repeats", "Counting lines")
    counting.over_keys(_count_lines, listing.table("lines"), job.curation.max_line_repeats)
    return job.knowing(repeated_lines=counting.table("repeated"))


def _list_lines(stem: str, job: Job, unit: Unit) -> Result:
    curator, writer = documents.curator_of(job, unit, Funnel()), tables.Writer(stem)
    for batch in documents.read_batches(job, unit, Counts()):
        prepared = curator.prepare(documents.numbered(batch, curator))
        lines.add_rows(prepared, job.curation.dedup != "none", writer)
    return passes.result_of(lines=writer.finish())


def _count_lines(stem: str, table: Table, low: int, high: int, max_repeats: int) -> Result:
    read = functools.partial(tables.read, table, low, high)
    return passes.result_of(repeated=lines.repeated(read, max_repeats, stem))


def _survey(stem: str, job: Job, unit: Unit) -> Result:
    own_funnel = Funnel(by_group=job.reports_groups)
    curator = documents.curator_of(job, unit, own_funnel)
    dropped, keys = tables.Writer(f"{stem}-dropped"), tables.Writer(f"{stem}-keys")
    for batch in documents.read_batches(job, unit, Counts()):
        batch = documents.numbered(batch, curator)
        kept = curator.screen(batch)
        gone = list({own.serial for own in batch} - {own.serial for own in kept})
        dropped.add(gone, [0] * len(gone))
        if not kept or job.curation.dedup == "none":
            continue
        if job.curation.dedup == "exact":
            own_keys, owners = signatures.exact(normalise(kept, job.normalise))
        else:
            own_keys, owners = signatures.near(normalise(kept, NormaliseSettings()))
        keys.add(own_keys, clusters.nodes(kept, job.curation.weights)[owners])
    return passes.result_of(dropped=dropped.finish(), keys=keys.finish()) | {
        "counts": own_funnel.counts.to_dict(),
        "examples": dataclasses.asdict(own_funnel.examples),
    }


def _with_duplicates(job: Job, keys: Table, workspace: Workspace) -> Job:
    linking = passes.Pass(workspace, "links", "Matching")
    linking.over_keys(_link, keys)
    links = linking.table("links")
    if not links:
        return job
    clustering = passes.Pass(workspace, "clusters", "Clustering")
    result = clustering.over_table(_cluster, links, job.read.spool_folder)
    survivors = frozenset(result["shown_survivors"])
    return job.knowing(duplicates=clustering.table("duplicates"), shown_survivors=survivors)


def _link(stem: str, keys: Table, low: int, high: int) -> Result:
    return passes.result_of(links=clusters.link(tables.read(keys, low, high), stem))


def _cluster(stem: str, links: Table, local_folder: str | None) -> Result:
    with tempfile.TemporaryDirectory(prefix="rounds-", dir=local_folder) as folder:
        duplicates = clusters.duplicates(links, stem, folder)
    shown: list[tuple[int, int]] = []
    for rows in tables.read(duplicates):
        pairs = zip(funnel.example_order(rows[:, 0]).tolist(), rows[:, 1].tolist(), strict=True)
        shown = heapq.nsmallest(funnel.MAX_EXAMPLES, [*shown, *pairs])
    survivors = [survivor for _, survivor in shown]
    return passes.result_of(duplicates=duplicates) | {"shown_survivors": survivors}
