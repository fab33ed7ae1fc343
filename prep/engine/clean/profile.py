"""The profile of a corpus, for the report: a histogram of each numeric field, and the top domains.

A funnel shows its `Profile` each document once: when a step drops it, or after the last step. Each
task returns a `summary`, and `ProfileTotal` adds those up for the trace.
"""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from prep.corpus import measures
from prep.corpus.batches import Batch
from prep.corpus.editing import DroppedRows
from prep.corpus.profile import numeric_fields
from prep.corpus.profile.domain_counts import DomainCounts, DomainRanking, TopDomains
from prep.corpus.profile.histograms import Floats, Histogram
from prep.corpus.profile.stored_profile import StepLimit, StoredProfile
from prep.steps import min_words
from prep.steps.conditions.compared_numbers import compared_numbers
from prep.steps.pii import personal_data

MAX_FIELDS = 100
MAX_DOMAINS = 20


class DropRule(NamedTuple):
    """How to read the fields of the documents that one step drops from one source.

    Attributes:
      later_fields: What later steps would have added. A record's own field of such a name counts
        as `original_NAME`, as it does for the documents that get that far.
      hides_added_fields: Whether the step adds fields only to what it drops. A histogram of those
        would mislead.
    """

    later_fields: tuple[str, ...]
    hides_added_fields: bool


@dataclasses.dataclass(frozen=True)
class ProfilePlan:
    """All that a profile depends on, beside the documents. Its `repr` is part of keys.

    Attributes:
      limits: The limits that the steps set, by field.
      compared_fields: The fields that a `where` compares with a number. They may be nested.
      added_fields: The fields that built-in steps add, in order.
      drop_rules: A rule for each (step name, source) for which the step is on.
      lacks_signals: Whether any source has `quality` without `signals`.
    """

    limits: Mapping[str, Sequence[StepLimit]] = dataclasses.field(default_factory=dict)
    compared_fields: tuple[str, ...] = ()
    added_fields: tuple[str, ...] = ()
    drop_rules: Mapping[tuple[str, Any], DropRule] = dataclasses.field(default_factory=dict)
    lacks_signals: bool = False

    def rank(self, name: str) -> tuple[bool, int, str]:
        """Returns a field's sort key: fields with limits first, then added ones, then by name."""
        added = self.added_fields
        return name not in self.limits, added.index(name) if name in added else len(added), name


class _Histograms:
    """A histogram for each of the first `MAX_FIELDS` fields, in the order of their `rank`."""

    def __init__(self, plan: ProfilePlan) -> None:
        self._plan = plan
        self._by_field: dict[str, Histogram] = {}
        self._has_more_fields = False

    def add(self, name: str, values: Floats, is_kept: bool) -> None:
        if not np.isnan(values).all() and (histogram := self._histogram(name)):
            histogram.add(values, is_kept)

    def add_plain(self, saved: Mapping[str, Any]) -> None:
        self._has_more_fields |= saved.get("has_more_fields", False)
        for name, bins in saved.get("histograms", ()):
            if histogram := self._histogram(name):
                histogram.add_plain(bins)

    def __iadd__(self, other: Self) -> Self:
        self._has_more_fields |= other._has_more_fields
        for name, added in other._by_field.items():
            if histogram := self._histogram(name):
                histogram += added
        return self

    def to_plain(self) -> dict[str, Any]:
        names = sorted(self._by_field, key=self._plan.rank)
        return {
            "histograms": [[name, self._by_field[name].to_plain()] for name in names],
            "has_more_fields": self._has_more_fields,
        }

    def _histogram(self, name: str) -> Histogram | None:
        if name not in self._by_field:
            limits = self._plan.limits.get(name, ())
            self._by_field[name] = Histogram([limit.value for limit in limits])
            if len(self._by_field) > MAX_FIELDS:
                self._has_more_fields = True
                del self._by_field[max(self._by_field, key=self._plan.rank)]
        return self._by_field.get(name)


class Profile:
    """The numeric fields and the domains of the documents that one funnel has seen."""

    def __init__(self, plan: ProfilePlan) -> None:
        self._plan = plan
        self._histograms = _Histograms(plan)
        self._domains = DomainCounts()

    def add_kept(self, batch: Batch) -> None:
        if batch:
            self._add(batch, is_kept=True)

    def add_dropped(self, step: str, dropped: DroppedRows) -> None:
        batch = dropped.batch
        drop_rule = self._plan.drop_rules.get((step, batch.overrides))
        if drop_rule is None:  # Cleaning kept them, and only a token budget left them out.
            self._add(batch, is_kept=True)
            return
        fields = batch.fields
        if drop_rule.hides_added_fields:
            added = enumerate(drop.fields or () for drop in dropped.drops)
            fields = fields.updated({place: dict.fromkeys(names) for place, names in added})
        if not batch.is_from_export:
            for name in drop_rule.later_fields:
                fields = fields.rename_to_original(name, keeps_nulls=False)
        self._add(batch.with_columns(fields=fields), is_kept=False)

    def __iadd__(self, other: Self) -> Self:
        self._histograms += other._histograms
        self._domains += other._domains
        return self

    def saved(self) -> str:
        """Returns its whole state as JSON for `add_saved`, or '' if it has seen nothing."""
        saved = self._histograms.to_plain() | {"domains": self._domains.to_plain()}
        saved = {name: value for name, value in saved.items() if value}
        return json.dumps(saved, separators=(",", ":"), sort_keys=True) if saved else ""

    def add_saved(self, text: str) -> None:
        """Adds the state that another profile's `saved` returned."""
        saved = json.loads(text)
        self._histograms.add_plain(saved)
        if "domains" in saved:
            self._domains.add_plain(saved["domains"])

    def summary(self) -> dict[str, Any]:
        """Returns what a task reports: the histograms, and only the largest domains."""
        return self._histograms.to_plain() | {"top_domains": vars(self._domains.top())}

    def _add(self, batch: Batch, is_kept: bool) -> None:
        self._domains.add(batch, is_kept)
        for name, values in self._numbers(batch):
            self._histograms.add(name, values, is_kept)

    def _numbers(self, batch: Batch) -> Iterator[tuple[str, Floats]]:
        """Yields each numeric field, with NaN where a document has no number."""
        compared = self._plan.compared_fields
        for name in compared:
            yield name, compared_numbers(batch, name, self._plan.limits[name])
        if min_words.FIELD in self._plan.limits:
            yield min_words.FIELD, measures.word_counts(batch).astype(np.float64)
        covered = {name.casefold() for name in compared}
        for name, values in numeric_fields.numeric_columns(batch.fields):
            if name.strip().casefold() not in covered:
                yield name, numeric_fields.as_floats(values)


class ProfileTotal:
    """Adds up the summaries of all tasks, which may come in any order.

    Args:
      plan: None if the build has no step, and so no profile.
    """

    def __init__(self, plan: ProfilePlan | None) -> None:
        self._plan = plan
        self._histograms = _Histograms(plan or ProfilePlan())
        self._domains = DomainRanking()

    def add(self, task_number: int, summary: Mapping[str, Any]) -> None:
        """Adds a task's summary. Tasks are numbered from 0, in the order in which they start."""
        if summary:
            self._histograms.add_plain(summary)
            self._domains.add(task_number, TopDomains(**summary["top_domains"]))

    def to_stored(self, masks: bool) -> StoredProfile | None:
        """Returns the profile for the trace, or None if the build has no step.

        With `masks`, personal data in the names of fields and domains is masked. That is needed if
        `pii` ran too late for some documents.
        """
        if self._plan is None:
            return None
        fields, domains = self._histograms.to_plain(), self._domains.total()
        shown = personal_data.mask_text if masks else str
        return StoredProfile(
            histograms=[(shown(name), bins) for name, bins in fields["histograms"]],
            has_more_fields=fields["has_more_fields"],
            limits=dict(self._plan.limits),
            lacks_signals=self._plan.lacks_signals,
            domains=domains.renamed(shown).ranked(MAX_DOMAINS),
            are_domains_exact=domains.is_exact,
        )
