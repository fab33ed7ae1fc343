"""The matrix's results, as a table and as JSON."""

import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

from benchmarks.corpora import ENGLISH
from benchmarks.matrix.measuring import Case, Figures
from benchmarks.matrix.rows import MILLION_TOKENS, SP, START_UP_SECONDS
from prep import display

_HEADER = ["Row", "Corpus", "MB", "CPU ms/MB", "SP", "Start-up s", "Wall s", "Peak MB"]


class Result(NamedTuple):
    """A case, and its figures in each round."""

    case: Case
    rounds: list[Figures]

    @property
    def median(self) -> Figures:
        columns = zip(*self.rounds, strict=True)
        return Figures(
            *(None if None in values else statistics.median(values) for values in columns)
        )

    @property
    def targets_met(self) -> dict[str, bool]:
        """For each of its targets, such as '0.33 SP', whether the median meets it."""
        if self.case.corpus != ENGLISH:
            return {}
        return {
            f"{target:g} {figure}": _meets(self.median, figure, target)
            for figure, target in self.case.row.targets.items()
        }


def _meets(figures: Figures, figure: str, target: float) -> bool:
    if figure == MILLION_TOKENS:
        return (figures.tokens_per_second or 0) >= target * 1e6
    return {SP: figures.sp, START_UP_SECONDS: figures.start_up}[figure] <= target


def _worst_first(results: Sequence[Result]) -> list[Result]:
    return sorted(results, key=lambda result: result.median.sp, reverse=True)


def table(results: Sequence[Result]) -> str:
    rows = [[*_HEADER, "M tokens/CPU s", "Target"]]
    for result in _worst_first(results):
        case, figures = result.case, result.median
        verdicts = (
            f"{target}: {'met' if is_met else 'MISSED'}"
            for target, is_met in result.targets_met.items()
        )
        rows.append(
            [
                case.row.name,
                f"{case.corpus} x{case.scale}",
                f"{figures.megabytes:.0f}",
                f"{figures.cpu_per_megabyte * 1e3:.1f}",
                f"{figures.sp:.2f}",
                f"{figures.start_up:.1f}",
                f"{figures.wall:.1f}",
                f"{figures.peak / 1e6:.0f}",
                f"{figures.tokens_per_second / 1e6:.1f}" if figures.tokens_per_second else "",
                "; ".join(verdicts),
            ]
        )
    return display.table(rows, left_columns=2)


def as_json(results: Sequence[Result]) -> list[dict[str, Any]]:
    return [
        {
            "row": result.case.row.name,
            "corpus": result.case.corpus,
            "scale": result.case.scale,
            **result.median._asdict(),
            "targets_met": result.targets_met,
            "rounds": [figures._asdict() for figures in result.rounds],
        }
        for result in _worst_first(results)
    ]
