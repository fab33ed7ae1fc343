"""`max_line_repeats`: finds the lines that many documents have, and takes them out.

Lines are compared without the white space around them, and blank ones and code are left alone.
Only the sources that have the option count, and each is held to its own limit.
"""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from prep.corpus.changes import Change, Edit
from prep.corpus.document import Document
from prep.options import values
from prep.options.declaration import step_option
from prep.steps.base import Step
from prep.steps.dedup.dedup import Dedup
from prep.steps.matcher import Matcher, Removals, StoredCorpus

if TYPE_CHECKING:
    from prep.corpus.batches import Batch
    from prep.corpus.store.tables import Table, TableWriter


@dataclasses.dataclass(frozen=True)
class RepeatedLines(Matcher):
    """Removes the lines that occur in more than `max_line_repeats` documents.

    If a `dedup` follows, exact copies of a document count as one, and `mirrors.py` applies.
    """

    max_line_repeats: int | None = step_option(
        None, values.integer(1), "Remove a line that occurs in more documents than this"
    )
    dedup: str = "none"

    def with_neighbours(self, earlier: Sequence[Step], later: Sequence[Step]) -> Self:
        kinds = {step.dedup for step in later if isinstance(step, Dedup)}
        widest = next((kind for kind in ("near", "exact") if kind in kinds), "none")
        return dataclasses.replace(self, dedup=widest)

    def keys(self, batch: "Batch", writer: "TableWriter") -> None:
        from prep.steps.lines import line_counts

        line_counts.add_rows(batch, self.dedup != "none", writer)

    @classmethod
    def decide(cls, matchers: Sequence[Self], keys: "Table", corpus: StoredCorpus) -> Removals:
        from prep.steps.lines import line_counts, mirrors

        lowest_limit = min(matcher.max_line_repeats or 0 for matcher in matchers)
        repeats = line_counts.in_many_documents(keys, lowest_limit, corpus)
        later_dedups = {matcher.dedup for matcher in matchers} - {"none"}
        if repeats and later_dedups:
            repeats = mirrors.spare_mirrored_texts(
                repeats, lowest_limit, "near" in later_dedups, corpus
            )
        return Removals(repeats)

    def change(self, document: Document, rows: list[list[int]]) -> Change:
        from prep.steps.lines.line_counts import SIZE_BITS, SPARED

        limit = self.max_line_repeats or 0
        spared = {span for span, documents, _ in rows if documents == SPARED}
        removed = (span for span, documents, _ in rows if documents > limit and span not in spared)
        spans = (divmod(span, 1 << SIZE_BITS) for span in removed)
        cuts = [(start, start + size) for start, size in spans]
        return Edit(cuts=cuts) if cuts else None
