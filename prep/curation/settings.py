"""What curation is told by the user, and what its passes find out."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from prep.config import Config
from prep.config.settings import sources_of
from prep.curation import transform
from prep.curation.filters import FILTERS
from prep.curation.tables import Run
from prep.curation.transform import Transform


@dataclasses.dataclass(frozen=True)
class CurationSettings:
    """The options of these names, and some that follow from others.

    Attributes:
      steps: The options that are on, in the order in which they act.
      filters: The setting of each filter that is on.
      weights: Those of all sources, falling.
    """

    steps: tuple[str, ...] = ()
    transform: Transform | None = None
    max_line_repeats: int | None = None
    filters: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    dedup: str = "none"
    max_tokens: int | None = None
    weights: tuple[float, ...] = (1,)


def curation_settings(config: Config) -> CurationSettings:
    """Raises `UsageError` if the `transform` is not to be found."""
    sources, defaults = sources_of(config), Config()
    options = ("transform", "max_line_repeats", *FILTERS, "exclude", "dedup", "max_tokens")
    steps = [name for name in options if getattr(config, name) != getattr(defaults, name)]
    if config.where or any(source.where for source in sources):
        steps.insert(0, "where")
    return CurationSettings(
        steps=tuple(steps),
        transform=transform.find(config.transform) if config.transform else None,
        max_line_repeats=config.max_line_repeats,
        filters={name: getattr(config, name) for name in FILTERS if name in steps},
        dedup=config.dedup,
        max_tokens=int(config.max_tokens) if config.max_tokens else None,
        weights=tuple(sorted({source.weight for source in sources}, reverse=True)),
    )


@dataclasses.dataclass(frozen=True)
class Findings:
    """The tables of the passes that have run.

    Attributes:
      excluded_runs: Rows (run of words, number of the excluded input).
      excluded_inputs: The names of those inputs.
      repeated_lines: Rows (serial, line to take out).
      screened_out: Rows (serial, 0) of what the steps up to `exclude` dropped. None until they have
        run; then they need not run again.
      duplicates: Rows (serial, serial of the survivor).
      shown_survivors: The serials of those that the trace shows beside a duplicate.
      within_budget: A row (serial, draw) for each copy of a training document that is written. None
        if all are.
    """

    excluded_runs: tuple[Run, ...] = ()
    excluded_inputs: tuple[str, ...] = ()
    repeated_lines: tuple[Run, ...] = ()
    screened_out: tuple[Run, ...] | None = None
    duplicates: tuple[Run, ...] = ()
    shown_survivors: frozenset[int] = frozenset()
    within_budget: tuple[Run, ...] | None = None

    @property
    def checksums(self) -> list[list[str]]:
        """They identify it, for a task that is made from it."""
        found = (
            self.excluded_runs,
            self.repeated_lines,
            self.screened_out,
            self.duplicates,
            self.within_budget,
        )
        return [[run.checksum for run in table or ()] for table in found]
