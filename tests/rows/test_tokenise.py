import pytest

from prep.counts import Counts
from prep.rows.tokenise import Tally, tokenise
from prep.tokenizers import loading
from tests.support.steps import assigned, assigned_batch
from tests.support.text import CLS, MASK, SEP, processor

NO_TOKENS = "\u200b"


@pytest.fixture
def run(model):
    tokenizer = loading.load(str(model))

    def tokenised(*documents, **tally_options):
        tally = Tally(Counts(), **tally_options)
        return list(
            tokenise(assigned_batch(documents), tokenizer, tokenizer.vocabulary(), tally)
        ), tally.counts

    return tokenised


def spans(batch):
    return [batch.ids[a:b].tolist() for a, b in zip(batch.offsets, batch.offsets[1:], strict=False)]


def test_a_batch_is_flat_ids_with_each_documents_offsets(run, model):
    texts = ["The water is clear.", NO_TOKENS, "A stone."]
    (batch,), _ = run(*map(assigned, texts))
    assert spans(batch) == processor(model).encode(texts)


def test_a_long_document_comes_in_order_and_counts_once(run, model):
    batches, counts = run(assigned("the"), assigned("water", " is", " clear"), assigned("stone"))
    encode = processor(model).encode
    assert [(spans(batch), batch.continues) for batch in batches] == [
        (encode(["the"]), False),
        (encode(["water"]), False),
        (encode(["is"]), True),
        (encode(["clear"]), True),
        (encode(["stone"]), False),
    ]
    assert (counts.documents, counts.text_bytes) == (3, 22)
    assert counts.tokens_read == len(encode("the water is clear stone"))


def test_a_document_is_dropped_only_if_no_chunk_has_a_token(run):
    batches, counts = run(assigned(NO_TOKENS, NO_TOKENS), assigned(NO_TOKENS, " water"))
    assert (counts.documents, counts.dropped) == (1, {"document with no tokens": 1})
    assert not batches[-1].continues


def test_copies_are_counted_as_repeats_by_split_and_group(run):
    documents = assigned("the the", copies=3, group="a"), assigned("the", split="test", group="a")
    _, counts = run(*documents, record_copies=2, by_group=True)
    assert (counts.tokens_read, counts.tokens_repeated) == (3, 11)
    assert (counts.tokens, counts.group_tokens) == ({"train": 12, "test": 2}, {"a": 12})


def test_unknown_tokens_are_counted(run):
    assert run(assigned("the \u4e2d the \u4e2d"))[1].unknown_tokens == 2


def test_special_tokens_in_the_text_are_escaped(run, model):
    (batch,), _ = run(assigned("Type [MASK] or [SEP][CLS]"), assigned("here"))
    assert not {CLS, SEP, MASK} & set(batch.ids.tolist())
    assert processor(model).decode(spans(batch)) == ["Type [MASK] or [SEP][CLS]", "here"]
