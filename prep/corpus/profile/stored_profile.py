"""The profile of a corpus as a dataset's trace stores it, and as the report draws it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

Bin = tuple[float, float, int, int]  # Lowest value, highest value, documents kept and dropped.


class StepLimit(NamedTuple):
    """A step's name, and what it asks of a field: ('min_words', '>=', 20)."""

    step: str
    operator: str
    value: float


@dataclasses.dataclass(frozen=True)
class StoredProfile:
    """The numeric fields and the domains of all documents, whether kept or dropped.

    Attributes:
      histograms: Each field's name and bins, in the order in which they are shown.
      has_more_fields: Whether there were too many fields for each to have a histogram.
      limits: The limits that steps put on each field.
      lacks_signals: Whether `quality` ran without `signals`, so that its measures are not here.
      domains: The largest domains, each with its documents kept and dropped.
      are_domains_exact: If False, there were too many to count them all.
    """

    histograms: list[tuple[str, list[Bin]]]
    has_more_fields: bool
    limits: dict[str, Sequence[StepLimit]]
    lacks_signals: bool
    domains: list[tuple[str, int, int]]
    are_domains_exact: bool
