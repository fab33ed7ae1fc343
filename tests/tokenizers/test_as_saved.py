"""Tokenizers as models' folders have them."""

import json

import pytest

import prep
from prep.tokenizers import loading
from tests.support import text
from tests.support.builds import restored


def test_xlnets_special_tokens(tmp_path):
    symbols = ["<cls>", "<sep>", "<pad>", "<mask>"]
    path = str(text.train_model(tmp_path / "spiece.model", control_symbols=symbols))
    ids = loading.load(path).vocabulary().special_ids
    assert ids == {"unk": 0, "cls": 3, "sep": 4, "pad": 5, "mask": 6}


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["identity", "nmt_nfkc"])
def test_do_lower_case_holds_in_the_build_and_in_load(build, tmp_path, rule):
    (folder := tmp_path / "albert").mkdir()
    options = {"control_symbols": ["[CLS]", "[SEP]", "[MASK]"], "normalization_rule_name": rule}
    text.train_model(folder / "spiece.model", str.lower, **options)
    expected = build("the water is here.", tokenizer=folder, format="tokens").rows()
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": true}')
    built = build("The WATER is h\u00c9re.", tokenizer=folder, format="text")
    assert built.manifest.counts.unknown_tokens == 0
    (batch,) = prep.load(built.folder, training=False, batch_size=1).as_numpy_iterator()
    assert (restored(batch) == expected).all()


@pytest.mark.slow
def test_vocab_json_and_merges_equal_the_tokenizer_json(hub_model, tmp_path):
    path = hub_model("FacebookAI/roberta-base")
    with open(path, encoding="utf-8") as file:
        model = json.load(file)["model"]
    (tmp_path / "vocab.json").write_text(json.dumps(model["vocab"]))
    with pytest.raises(prep.UsageError, match=r"merges\.txt beside"):
        loading.load(str(tmp_path))
    merges = [pair if isinstance(pair, str) else " ".join(pair) for pair in model["merges"]]
    (tmp_path / "merges.txt").write_text("\r\n".join(["#version: 0.2", *merges]), "utf-8")
    ours, theirs = loading.load(str(tmp_path)), loading.load(path)
    sample = [*text.documents(20), "Caf\u00e9  #1 \u6c34\n<mask>"]
    assert [*map(list, ours.encode(sample).by_text())] == [
        *map(list, theirs.encode(sample).by_text())
    ]
    assert ours.vocabulary().special_ids == theirs.vocabulary().special_ids | {"unk": 3}


def test_a_fairseq_model_alone_says_how_to_convert_it(tmp_path):
    (tmp_path / "sentencepiece.bpe.model").write_bytes(b"x")
    with pytest.raises(prep.UsageError, match="save_pretrained"):
        loading.load(str(tmp_path))


def test_a_vocabulary_that_keeps_newlines_keeps_indentation(build):
    code = "def f(x):\n    if x:\n        return 1"
    built = build(f"{code}\n\n" * 20, tokenizer=None, substitute_newline="", format="tokens")
    model = text.processor(f"{built.folder}/spiece.model")
    assert model.decode(model.encode(code)) == code


@pytest.mark.parametrize("format", ["tokens", "text"])
def test_the_warning_gives_each_languages_lost_bytes(build, tmp_path, caplog, format):
    (tmp_path / "en.txt").write_text(text.corpus(50))
    (tmp_path / "ru.txt").write_text("the \u0432\u043e\u0434\u0430 " * 30, "utf-8")
    build([tmp_path / "en.txt", tmp_path / "ru.txt"], format=format)
    assert "which loses about 62% of the bytes of ru. " in caplog.text
