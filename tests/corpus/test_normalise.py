import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from prep.corpus import normalise
from prep.corpus.normalise import NormaliseSettings
from tests.support.steps import batch, document


def normalised(*chunks, substitute=" "):
    (result,) = normalise.normalise(batch(document(*chunks)), NormaliseSettings(substitute))
    return list(result.chunks())


@pytest.mark.parametrize(
    ("substitute", "expected"), [(" ", "a b c d"), ("", "a\nb\nc\nd"), ("<n>", "a<n>b<n>c<n>d")]
)
def test_every_line_end_is_substituted_but_those_that_are_trimmed(substitute, expected):
    assert normalised("\n a\r\nb\rc\nd \n", substitute=substitute) == [expected]


def test_a_later_chunk_keeps_the_space_that_parts_it_from_the_one_before():
    assert normalised(" a\nb", "\nc", " \n", " d\n") == ["a b", " c", " d"]


def test_a_first_chunk_of_white_space_gives_way_to_the_next():
    assert normalised(" \n", " a", " b") == [" a", " b"]


@given(text=st.text("ab \t\r\n"), substitute=st.sampled_from([" ", "", "\\1"]))
def test_the_graph_keeps_the_same_rule(text, substitute):
    unified = normalise.unify_line_ends_in_graph(tf.constant(text))
    in_graph = normalise.normalise_in_graph(unified, NormaliseSettings(substitute))
    assert [in_graph.numpy().decode()] == normalised(text, substitute=substitute)
