"""One rule for every target: nothing that is published names an input or its maker's files."""

import pytest
import sentencepiece

import prep
from prep.dataset.reader import DatasetReader
from prep.dataset.verify import verify
from prep.publish import folder
from prep.publish import hub as to_hub
from tests.support import text
from tests.support.files import jsonl


@pytest.fixture
def dataset(build, hub, tmp_path, monkeypatch):
    """Every name that went into it has the word secret."""
    monkeypatch.chdir(tmp_path)
    (data := tmp_path / "secret_folder").mkdir()
    rows = [{"text": document, "score": "good"} for document in text.documents(40)]
    (data / "secret_input.jsonl").write_bytes(jsonl(rows))
    (data / "secret_picture.png").write_bytes(b"x")
    address = hub.add("org/secret-repo", {"a.jsonl": jsonl(rows[:3])})
    (tmp_path / "secret_benchmark.txt").write_text(rows[5]["text"])
    (tmp_path / "secret_module.py").write_text("def secret_function(text):\n    return text\n")
    (tmp_path / "secret_text.txt").write_text("\n".join(text.documents(200)))
    sentencepiece.SentencePieceTrainer.train(
        input=str(tmp_path / "secret_text.txt"),
        model_prefix=str(tmp_path / "secret_prefix"),
        vocab_size=300,
        control_symbols=["[MASK]"],
        minloglevel=2,
    )
    built = build(
        [data, address],
        format="tokens",
        tokenizer=tmp_path / "secret_prefix.model",
        where="score != secret_value",
        transform="secret_module:secret_function",
        exclude=tmp_path / "secret_benchmark.txt",
    )
    return DatasetReader(built.folder)


def test_to_a_folder(dataset, tmp_path):
    folder.publish(dataset, str(target := tmp_path / "copy"), False)
    assert [path.name for path in target.iterdir() if b"secret" in path.read_bytes()] == []
    verify(DatasetReader(str(target)), progress=False)
    assert folder.publish(dataset, str(target), False) == 0
    # It is still the same tokenizer.
    next(iter(prep.load([target, dataset.folder], tokenizer=tmp_path / "secret_prefix.model")))
    assert DatasetReader(str(target)).tokenizer.names == dataset.tokenizer.names


def test_to_the_hub(dataset, hub):
    to_hub.publish(dataset, "hf://datasets/org/rows", False, False)
    for name in (
        "README.md",
        "manifest.json",
        "spiece.model",
        "tokenizer.model",
        "tokenizer_config.json",
    ):
        assert b"secret" not in prep.storage.read(f"hf://datasets/org/rows/{name}")


def test_a_dataset_is_not_published_over_itself(dataset):
    with pytest.raises(prep.UsageError, match="is the dataset itself"):
        folder.publish(dataset, f"{dataset.folder}/.", True)
