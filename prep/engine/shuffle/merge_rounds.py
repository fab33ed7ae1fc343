"""Plans the rounds of merging that leave few enough sorted runs to be read together."""

import math
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def merge_in_rounds(
    runs: list[T], max_runs: int, merge_round: Callable[[list[list[T]]], list[T]]
) -> list[T]:
    """Merges groups of neighbouring runs, round after round, until at most `max_runs` are left.

    The groups are as small as they can be, so that many workers can share a round. None has more
    than `max_runs` runs. With `max_runs` 3:

        a b c d e f g h i j  ->  abc def ghi j  ->  abcdef ghij

    Args:
      runs: Sorted runs of any kind.
      max_runs: The most that one reader may open, at least 2.
      merge_round: Takes a round's groups, and returns one run for each. It may merge them at once,
        or only note the work.
    """
    while len(runs) > max_runs:
        size = min(math.ceil(len(runs) / max_runs), max_runs)
        runs = merge_round([runs[start : start + size] for start in range(0, len(runs), size)])
    return runs
