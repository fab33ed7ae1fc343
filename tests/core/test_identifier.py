"""The core's language identifier, beside the fastText library."""

import platform
import random

import pytest

from prep.steps.classifiers import models
from tests.support import text

PIECES = [*" \t\r\x0b\x0c\0\x1c\xa0<>a\xe9\u4e2d\U0001f600", "</s>", "__label__", "__label__en"]


@pytest.fixture
def library():
    return models.load_with_library(models.installed_identifier())


def load(library):
    from prep.steps.classifiers import identifier

    return identifier.load(models.installed_identifier(), library)


def test_scores_are_the_librarys_in_every_bit(library):
    predict = load(library)
    if predict is library and platform.machine() != "x86_64":
        pytest.skip("the library rounds otherwise on this processor")
    assert predict is not library
    rng = random.Random(0)
    words = " ".join([*text.documents(5), text.GERMAN, text.chinese(50)]).split()
    for _ in range(1000):
        pieces = [*rng.sample(PIECES, 3), *(f"{word} " for word in rng.sample(words, 9))]
        sample = "".join(rng.choices(pieces, k=rng.choice([0, 1, 5, 300])))
        min_score = rng.choice([0, 0.05])
        assert predict(sample, min_score) == library(sample, min_score), sample


def test_a_library_that_rounds_otherwise_is_used_itself(library):
    def other(sample, min_score):
        return [(label, score * (1 + 1e-7)) for label, score in library(sample, min_score)]

    assert load(other) is other
