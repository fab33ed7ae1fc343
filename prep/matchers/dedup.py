"""`dedup`: keeps one document of each cluster of copies."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from prep.corpus.batches import Batch
from prep.corpus.changes import Change
from prep.corpus.normalise import NormaliseSettings, normalise
from prep.matchers.base import Matcher, Removals
from prep.options import values
from prep.options.declaration import stage_option

if TYPE_CHECKING:
    from prep.corpus.tables import Table, Writer
    from prep.runners.passes import Passes


@dataclasses.dataclass(frozen=True)
class Dedup(Matcher):
    """`exact` compares the text as it would be written, and so by `substitute_newline`."""

    dedup: str = stage_option(
        "none",
        values.one_of("none", "exact", "near"),
        "none, exact or near: keep one document of each cluster of copies",
        per_source=False,
    )
    substitute_newline: str | None = " "

    def resolved(self) -> Self:
        return self if self.dedup == "exact" else dataclasses.replace(self, substitute_newline=" ")

    def keys(self, batch: Batch, writer: "Writer") -> None:
        from prep.matchers import clusters, signatures

        sign = signatures.exact if self.dedup == "exact" else signatures.near
        keys, owners = sign(normalise(batch, NormaliseSettings(self.substitute_newline)))
        writer.add(keys, clusters.nodes(batch)[owners])

    @classmethod
    def decide(cls, matchers: Sequence[Self], keys: "Table", passes: "Passes") -> Removals:
        from prep.matchers import clusters

        links = passes.over_keys("links", "Matching", clusters.link, keys)
        if not links:
            return Removals()
        cluster = functools.partial(clusters.duplicates, local_folder=passes.local_folder)
        duplicates, found = passes.over_table("clusters", "Clustering", cluster, links)
        return Removals(duplicates, frozenset(found["survivors"]))

    def change(self, rows: list[list[int]]) -> Change:
        return Change(f"{self.dedup} duplicate", survivor=rows[0][0])
