"""All that a task needs beside its own unit or shard. It is pickled with every task."""

import dataclasses
from collections.abc import Mapping

from prep.config import Config


@dataclasses.dataclass(frozen=True)
class Job:
    config: Config
    work: str  # The scratch folder.
    balance: Mapping[str, float] = dataclasses.field(default_factory=dict)  # Weights by language.
    report_groups: bool = False
