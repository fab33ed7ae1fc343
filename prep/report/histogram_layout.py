"""Turns a field's stored bins into the bars, limit lines and ticks of a chart.

The limits divide the axis into stretches, and each stretch gets a whole number of bars, at least
one. So a line lies between two bars, and every document is on its own side of every line.
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from prep.corpus.profile.histograms import DROPPED, HIGH, KEPT, LOW, Floats
from prep.corpus.profile.stored_profile import Bin, StepLimit

BARS = 40  # About.

_TAIL = 0.001  # The share of the documents at each end that the axis need not reach.
_CORE = (0.1, 0.9)  # Quantiles. A value that is `_FENCE` times their distance away is an outlier.
_FENCE = 3
_LONG_TAIL = 12  # The axis is logarithmic if it reaches this many times the median.
_LARGEST = 1e100  # Values are drawn as at most this, so that no arithmetic overflows.
_POINTS_IN_A_BIN = 32  # A stored bin's documents are spread over so many, to share them among bars.
_MAX_TICKS = 5


class LimitLine(NamedTuple):
    """A limit, and the bar that it lies before. One that is not on the axis lies at its edge."""

    bar: int
    limit: StepLimit
    is_on_axis: bool


class HistogramLayout(NamedTuple):
    """The bars, lines and ticks of a chart. Positions count bars from its left edge.

    Attributes:
      kept, dropped: The documents in each bar.
      lines: One for each limit; for `==` and `!=`, one on either side of the value.
      ticks: A position and a value for each.
      is_logarithmic: Whether the axis is logarithmic, except near zero.
    """

    kept: Floats
    dropped: Floats
    lines: list[LimitLine]
    ticks: list[tuple[float, float]]
    is_logarithmic: bool


@dataclasses.dataclass(frozen=True)
class _Scale:
    """An axis's scale: linear, or with a `unit`, logarithmic for values larger than that."""

    unit: float | None = None

    def __call__(self, values: Any) -> Floats:
        bounded = np.clip(values, -_LARGEST, _LARGEST)
        return bounded if self.unit is None else np.arcsinh(bounded / self.unit)

    def value_at(self, position: float) -> float:
        return position if self.unit is None else math.sinh(position) * self.unit


def lay_out(stored: Sequence[Bin], limits: Sequence[StepLimit]) -> HistogramLayout:
    """Returns the chart for a field's stored bins and the steps' limits on that field."""
    bins = np.array(stored, np.float64)
    numbers = np.append(bins[:, :KEPT], [limit.value for limit in limits])
    is_whole = bool((numbers % 1 == 0).all())
    margin = 0.5 if is_whole else 0  # The integer 3 takes up the axis from 2.5 to 3.5.
    lows, highs = bins[:, LOW] - margin, bins[:, HIGH] + margin
    weights = _weights(bins)
    scale = _scale_for(bins, weights)

    cuts_of_limits = [(cut, limit) for limit in limits for cut in _cuts(limit, is_whole)]
    cuts = np.unique([cut for cut, _ in cuts_of_limits])
    starts, ends, cut_positions = scale(lows), scale(highs), scale(cuts - margin)
    start, end = _with_near_cuts(*_range_without_outliers(starts, ends, weights), cut_positions)
    has_bar_for_each_value = is_whole and scale.unit is None and end - start <= 1.5 * BARS
    bar_width = 1 if has_bar_for_each_value else (end - start) / BARS

    points = np.linspace(starts, ends, 2 * _POINTS_IN_A_BIN + 1, axis=1)[:, 1::2]
    stretch_of_bins = cuts.searchsorted(bins[:, LOW], "right")
    bounds = [start, *cut_positions.clip(start, end), end]
    bar_of_points, edges, first_bars = np.zeros(points.shape, np.intp), list[float](), []
    for stretch, (left, right) in enumerate(itertools.pairwise(bounds)):
        lefts = np.linspace(left, right, max(round((right - left) / bar_width), 1), endpoint=False)
        is_here = stretch_of_bins == stretch
        bar_of_points[is_here] = len(edges) + lefts[1:].searchsorted(points[is_here], "right")
        first_bars.append(len(edges))
        edges += lefts.tolist()

    kept, dropped = (
        np.bincount(bar_of_points.ravel(), bins[:, column].repeat(_POINTS_IN_A_BIN), len(edges))
        / _POINTS_IN_A_BIN
        for column in (KEPT, DROPPED)
    )
    lines = []
    for cut, limit in cuts_of_limits:
        number = cuts.searchsorted(cut)
        lines.append(
            LimitLine(first_bars[number + 1], limit, start <= cut_positions[number] <= end)
        )
    values = _tick_values(scale, start, end, is_whole)
    positions = np.interp(scale(values), [*edges, end], range(len(edges) + 1)).tolist()
    ticks = list(zip(positions, values, strict=True))
    return HistogramLayout(kept, dropped, lines, ticks, scale.unit is not None)


def _cuts(limit: StepLimit, is_whole: bool) -> Iterator[float]:
    """Yields the lowest value to the right of each of a limit's lines."""
    value = limit.value
    if limit.operator not in (">", "<="):
        yield value
    if limit.operator not in (">=", "<"):
        above = math.nextafter(value, math.inf)
        yield max(above, value + 1) if is_whole else above


def _weights(bins: Floats) -> Floats:
    """Returns each bin's weight in choosing the axis. No bin counts for over half."""
    documents = bins[:, KEPT] + bins[:, DROPPED]
    return np.minimum(documents, max(documents.sum() - documents.max(), 1))


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = values.argsort()
    totals = weights[order].cumsum()
    return float(values[order][totals.searchsorted(share * totals[-1])])


def _scale_for(bins: Floats, weights: Floats) -> _Scale:
    sizes = np.abs(bins[:, :KEPT]).max(axis=1).clip(max=_LARGEST)
    is_sizeable = sizes > 1 / _LARGEST
    if not is_sizeable.any():
        return _Scale()
    small, median = (_quantile(sizes[is_sizeable], weights[is_sizeable], q) for q in (0.02, 0.5))
    scale = _Scale(small)
    reach = _range_without_outliers(scale(bins[:, LOW]), scale(bins[:, HIGH]), weights)
    return scale if scale.value_at(max(map(abs, reach))) > _LONG_TAIL * median else _Scale()


def _range_without_outliers(starts: Floats, ends: Floats, weights: Floats) -> tuple[float, float]:
    low, high = _quantile(starts, weights, _CORE[0]), _quantile(ends, weights, _CORE[1])
    fence = _FENCE * (high - low)
    start = max(_quantile(starts, weights, _TAIL), starts[starts >= low - fence].min())
    end = min(_quantile(ends, weights, 1 - _TAIL), ends[ends <= high + fence].max())
    if end - start > max(abs(end) * 1e-14, 1 / _LARGEST):
        return start, end
    if abs(end) <= 1 / _LARGEST:  # All are as good as zero.
        return 0, 1
    return start - abs(end) / 2, end + abs(end) / 2


def _with_near_cuts(start: float, end: float, cuts: Floats) -> tuple[float, float]:
    """Widens the axis to the limits that are near. A far one is drawn at the edge."""
    span = end - start
    near = cuts[(cuts >= start - span) & (cuts <= end + span)].tolist()
    return min([start, *near]), max([end, *near])


def _tick_values(scale: _Scale, start: float, end: float, is_whole: bool) -> list[float]:
    """Returns round numbers that lie on the axis."""
    low, high = scale.value_at(start), scale.value_at(end)
    if scale.unit is None:
        power = 10.0 ** math.floor(math.log10((high - low) / _MAX_TICKS))
        step = next(power * n for n in (1, 2, 5, 10) if (high - low) / (power * n) <= _MAX_TICKS)
        step = max(step, 1) if is_whole else step
        return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    exponents = range(math.floor(math.log10(scale.unit)), int(math.log10(max(-low, high))) + 1)
    factors = (1, 3) if len(exponents) <= 3 else (1,)
    sizes = [n * 10.0**e for e in exponents for n in factors if n * 10.0**e >= scale.unit]
    return sorted(
        value for value in (0.0, *sizes, *(-size for size in sizes)) if low <= value <= high
    )
