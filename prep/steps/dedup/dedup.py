"""`dedup`: keeps one document of each cluster of copies."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from prep.corpus.changes import Changes, Drop
from prep.corpus.normalise import NormaliseSettings, normalise
from prep.options import values
from prep.options.declaration import step_option
from prep.steps.matcher import Matcher, Removals, StoredCorpus

if TYPE_CHECKING:
    from prep.corpus.batches import Batch
    from prep.corpus.store.tables import Table, TableWriter


@dataclasses.dataclass(frozen=True)
class Dedup(Matcher):
    """Drops exact or near copies of other documents.

    `exact` compares the text as it would be written, so it depends on `substitute_newline`.
    """

    dedup: str = step_option(
        "none",
        values.one_of("none", "exact", "near"),
        "none, exact or near: keep one document of each cluster of copies",
        per_source=False,
    )
    substitute_newline: str | None = " "

    def resolved(self) -> Self:
        return self if self.dedup == "exact" else dataclasses.replace(self, substitute_newline=" ")

    def keys(self, batch: "Batch", writer: "TableWriter") -> None:
        from prep.corpus import hashing
        from prep.steps.dedup import clusters, near

        if self.dedup == "near":
            near.add_keys(batch, writer)
        else:
            written = normalise(batch, NormaliseSettings(self.substitute_newline))
            writer.add(hashing.hash_documents(written), clusters.nodes(batch))

    @classmethod
    def decide(cls, matchers: Sequence[Self], keys: "Table", corpus: StoredCorpus) -> Removals:
        from prep.steps.dedup import clusters, near

        if matchers[0].dedup == "near":
            return near.duplicates(keys, corpus)
        return clusters.removals(
            corpus.passes.over_keys("copies", "Matching", clusters.by_equal_keys, keys)
        )

    def changes(self, batch: "Batch", rows: dict[int, list[list[int]]]) -> Changes:
        reason = f"{self.dedup} duplicate"
        return {place: Drop(reason, survivor=cells[0][0]) for place, cells in rows.items()}
