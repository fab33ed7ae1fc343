"""A SentencePiece model with none of BigBird's special tokens."""

import pytest

import prep
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from tests.support import text
from tests.support.builds import text_counts, token_counts


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return text.train_model(tmp_path_factory.mktemp("plain") / "a.model", model_type="unigram")


@pytest.fixture(scope="module")
def with_mask(tmp_path_factory):
    return text.train_model(tmp_path_factory.mktemp("mask") / "a.model", control_symbols=["<mask>"])


@pytest.mark.parametrize("format", ["masked", "tokens", "text"])
def test_rows_that_no_reader_could_mask_are_refused_before_the_input_is_read(
    build, plain, tmp_path, format
):
    with pytest.raises(prep.UsageError, match=r"no mask token.*--objective causal"):
        build(tmp_path / "absent.txt", tokenizer=plain, format=format)


def test_text_is_built_with_a_warning_about_bigbirds_masker(build, with_mask, caplog):
    build("Some text.", tokenizer=with_mask, format="text")
    assert "fixed ids" in caplog.text


def test_tokens_are_built_with_its_own_special_ids(build, with_mask):
    documents = text.documents(100)
    built = build("\n\n".join(documents), tokenizer=with_mask, format="tokens")
    assert text_counts(built.rows(), special=(1, 2)) == token_counts(with_mask, documents)
    verify(DatasetReader(built.folder), progress=False)
