"""A whole column is judged just as each of its values is."""

import datetime
import math
import random
from decimal import Decimal

import numpy as np
import pytest

from prep.options import conditions
from prep.steps.conditions import comparisons
from prep.steps.conditions.spellings import Cell, CommaCell

LIMITS = [0, 3, -3, 0.5, 0.7, -0.1, 1e-45, 1e-40, 16777216.5, 2**60 + 1, 1e300, 10**400]
LIMITS += [float(np.float32(0.7))]
WANTED = [*map(repr, LIMITS), "1e999", "en", "'en'", "''", "'NA'", "none", "null", "true", "'3'"]
CONDITIONS = [
    *(f"a == {wanted}" for wanted in WANTED),
    *(f"a {sign} {w}" for sign in ("<", "<=", ">", ">=") for w in WANTED if w != "null"),
    *(f"{text!r} in a" for text in ("en", "N", " ", "3")),
]
INTS = [int(limit) + step for limit in LIMITS for step in (-1, 0, 1)]
FLOATS = [math.nan, math.inf, -math.inf, -0.0, 1e300, float(2**60)] + [
    near
    for limit in LIMITS
    if abs(limit) < 1e30
    for value in (float(limit), float(np.float32(limit)))
    for near in (value, math.nextafter(value, 9), math.nextafter(value, -9), value * 1.00001)
]
TEXTS = ["en", "EN", "green", "", " ", "NA", "none", "3", "0,5", Cell("N/A"), CommaCell("1.234")]
OTHERS = [True, b"en", ["en", None], [3], [], {"b": 1}, Decimal(3), datetime.date(2024, 1, 1)]
POOLS = {
    "ints": INTS,
    "floats": FLOATS,
    "numbers": INTS + FLOATS,
    "texts": TEXTS,
    "mixed": [3, 0.5, *TEXTS, *OTHERS],
}


def one_at_a_time(comparison, values, is_numeric):
    """The verdicts, or the place and the fix of the first value that cannot be compared."""
    verdicts = []
    for place, value in enumerate(values):
        try:
            verdicts.append(comparisons.holds(comparison, value, is_numeric))
        except comparisons.Incomparable as error:
            return place, error.fix
    return verdicts


@pytest.mark.parametrize("kind", POOLS)
def test_a_column_gives_what_each_value_gives(kind):
    rng, pool = random.Random(0), [*POOLS[kind], None]
    for condition in CONDITIONS:
        comparison = conditions.parse(condition)
        for size in (0, 1, 2, 3, 5, len(pool)):
            values, is_numeric = rng.sample(pool, size), rng.random() < 0.5
            try:
                actual = comparisons.holds_for_each(comparison, values, is_numeric)
            except comparisons.Incomparable as error:
                actual = error.place, error.fix
            assert actual == one_at_a_time(comparison, values, is_numeric), (condition, values)
