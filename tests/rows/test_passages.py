import pytest
from hypothesis import given
from hypothesis import strategies as st

from prep.counts import Counts
from prep.rows.passages import PassageCutter
from prep.rows.tokenise import Tally
from prep.tokenizers import loading
from tests.support.steps import assigned, assigned_batch
from tests.support.text import processor


@pytest.fixture
def cut(model):
    tokenizer = loading.load(str(model))
    vocabulary = tokenizer.vocabulary()

    def passages(document, length):
        tally = Tally(Counts())
        batches = PassageCutter(length, tokenizer, vocabulary).cut(
            assigned_batch([document]), tally
        )
        return [data.decode() for batch in batches for _, data, *_ in batch.records()], tally.counts

    return passages


@given(
    atoms=st.lists(st.sampled_from(["the ", "water", ". ", "\n", "\u4e2d", "x" * 40]), min_size=20),
    length=st.sampled_from([8, 20, 128]),
)
def test_passages_fit_with_a_margin_and_are_all_the_text_in_order(cut, model, atoms, length):
    whole = f"a {''.join(atoms)} z"
    passages, counts = cut(assigned(whole), length)
    sizes = [len(ids) for ids in processor(model).encode(passages)]
    assert 0 < min(sizes) <= max(sizes) <= length - 2 - max(1, length // 64)
    assert "".join("".join(passages).split()) == "".join(whole.split())
    assert counts.tokens_read == sum(sizes)


def test_a_special_token_is_broken_by_a_space(cut):
    assert cut(assigned("Type [MASK]."), 64)[0] == ["Type [ MASK]."]


def test_each_copy_is_a_record(cut):
    assert cut(assigned("The water.", copies=3), 64)[0] == ["The water."] * 3


def test_a_special_token_that_only_normalisation_spells_is_broken_too(cut):
    assert cut(assigned("Type \uff3bMA\x01SK\uff3d."), 64)[0] == ["Type [ MASK]."]


def test_passages_are_as_long_as_they_may_be(cut):
    passages, _ = cut(assigned(" ".join(["the"] * 200)), 64)
    assert {len(passage.split()) for passage in passages[:-1]} <= {60, 61}


def test_unknown_tokens_are_counted(cut):
    assert cut(assigned("the \u4e2d the"), 64)[1].unknown_tokens == 1
