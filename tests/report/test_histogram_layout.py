"""The bars, limit lines and ticks of a histogram in the report."""

import operator

import numpy as np
import pytest

from prep.corpus.profile.histograms import Histogram
from prep.corpus.profile.stored_profile import StepLimit
from prep.report.histogram_layout import lay_out

RANDOM = np.random.default_rng(0)
FIELDS = {
    "score": RANDOM.random(5000),
    "year": RANDOM.integers(1995, 2025, 5000),
    "timestamp": 1.7e9 + RANDOM.integers(0, 10**5, 5000),
    "long tail": RANDOM.lognormal(4, 3, 5000).round(),
    "outliers": np.append(RANDOM.normal(0, 1, 500), [1e300, -np.inf]),
    "mostly zero": np.append(np.zeros(5000), RANDOM.random(20)),
    "constant": np.full(5, 0.5),
    "zero": np.zeros(5),
    "ids": 2.0**62 + 1024 * RANDOM.integers(0, 4, 50),
    "huge": np.array([1e200, 1e250, 1e300]),
    "tiny": np.array([0, 5e-324, 1e-200]),
}
OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def layout_of(values, is_kept, *limits):
    histogram = Histogram([limit.value for limit in limits])
    histogram.add(values[is_kept].astype(float), is_kept=True)
    histogram.add(values[~is_kept].astype(float), is_kept=False)
    return lay_out(histogram.to_plain(), limits)


@pytest.mark.parametrize("name", FIELDS)
def test_every_document_is_on_its_side_of_a_limit(name):
    values = FIELDS[name]
    for value in map(float, (values[1], values[1] + 0.25, -1e12, 1e12, 1e260)):
        for sign, holds in OPERATORS.items():
            is_kept = holds(values, value)
            layout = layout_of(values, is_kept, StepLimit("where", sign, value))
            ((bar, _, _),) = layout.lines
            passing = slice(bar, None) if sign.startswith(">") else slice(bar)
            assert layout.kept[passing].sum() == layout.kept.sum() == is_kept.sum()
            assert (layout.dropped[passing].sum(), layout.dropped.sum()) == (0, (~is_kept).sum())


@pytest.mark.parametrize("name", ["score", "year", "timestamp", "long tail", "outliers"])
def test_the_axis_spreads_the_documents_out(name):
    layout = layout_of(FIELDS[name], np.ones(len(FIELDS[name]), bool))
    assert layout.kept.max() < 0.15 * len(FIELDS[name]) and len(layout.ticks) >= 2
    assert layout.is_logarithmic == (name == "long tail")


def test_each_of_a_few_integers_has_its_bar_and_its_tick():
    values = np.array([1, 2, 2, 3, 3, 3])
    layout = layout_of(values, values != 2, StepLimit("where", "!=", 2))
    assert (layout.kept.tolist(), layout.dropped.tolist()) == ([1, 0, 3], [0, 2, 0])
    assert [line.bar for line in layout.lines] == [1, 2]
    assert layout.ticks == [(0.5, 1), (1.5, 2), (2.5, 3)]
