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


def test_masking_is_refused_before_the_input_is_read(build, plain, tmp_path):
    with pytest.raises(prep.UsageError, match=r"no mask token.*prep vocab"):
        build(tmp_path / "absent.txt", tokenizer=plain)


def test_text_is_built_with_a_warning_about_bigbirds_masker(build, plain, caplog):
    build("Some text.", tokenizer=plain, format="text")
    assert "fixed ids" in caplog.text


def test_tokens_are_built_with_its_own_special_ids(build, plain):
    documents = text.documents(100)
    built = build("\n\n".join(documents), tokenizer=plain, format="tokens")
    assert text_counts(built.rows(), special=(1, 2)) == token_counts(plain, documents)
    verify(DatasetReader(built.folder), progress=False)
