import json
from pathlib import Path

import pytest

import prep
from prep.dataset.reader import DatasetReader
from prep.tokenizers import compatibility, loading
from tests.support import text
from tests.support.huggingface import WORDPIECES, ids_of, library

DOCUMENTS = [
    *text.documents(100),
    "Unbelievably, Stra\u00dfe \u043f\u0440\u0438\u0432\u0435\u0442 \u4e2d\u6587 don't.",
]


@pytest.mark.slow
def test_a_vocab_txt_equals_its_tokenizer_json(hub_model, tmp_path):
    name = "google-bert/bert-base-cased"
    saved = Path(hub_model(name, "vocab.txt")).read_text(encoding="utf-8")
    (path := tmp_path / "VOCAB.TXT").write_text(saved, encoding="utf-8-sig", newline="\r\n")
    ids = loading.load(str(path)).encode(DOCUMENTS).by_text()
    assert [text_ids.tolist() for text_ids in ids] == ids_of(library(hub_model(name)), DOCUMENTS)


def test_a_model_id_is_fetched_with_its_settings(build, hub, caplog):
    settings = json.dumps({"mask_token": {"content": "."}})
    hub.add("org/tiny-model", {"vocab.txt": WORDPIECES, "tokenizer_config.json": settings})
    built = build("The cats purr", tokenizer="org/tiny-model", max_encoder_length=8)
    assert built.rows().tolist() == [[2, 5, 6, 7, 1, 3, 0, 0]]
    assert DatasetReader(built.folder).vocabulary.mask == 8
    as_text = build("The cats purr", tokenizer="org/tiny-model", format="text")
    assert "only with SentencePiece" in caplog.text
    with pytest.raises(prep.UsageError, match="--format tokens"):
        prep.load(as_text.folder)


def test_what_is_not_a_tokenizer(hub, tmp_path):
    for name, data in {"a.model": b"", "b.model": b"\xff" * 99, "c.json": b"{}"}.items():
        (tmp_path / name).write_bytes(data)
        with pytest.raises(prep.UsageError, match=f"{name} is not a"):
            loading.load(str(tmp_path / name))
    with pytest.raises(prep.UsageError, match="no such tokenizer file"):
        loading.load("vocab/typo.model")
    assert not hub.log
    with pytest.raises(prep.DataError, match="hf auth login"):
        loading.load("org/gated-model")


def test_openais_gpt2_is_not_taken_for_bigbirds():
    with pytest.raises(prep.UsageError, match="This gpt2 is OpenAI's"):
        compatibility.require_mask("gpt2", None)
    with pytest.raises(prep.UsageError, match="bigbird/vocab"):
        loading.load("gpt2.model")
