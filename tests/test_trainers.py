"""Against PyTorch, `transformers` and JAX themselves. They skip without the extra `trainers`."""

import math
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import prep
from prep.dataset.reader import DatasetReader
from prep.publish import hub as to_hub
from tests.support import text
from tests.support.huggingface import WORDPIECES

WHY = "pip install '.[trainers]'"
torch = pytest.importorskip("torch", reason=WHY)
transformers = pytest.importorskip("transformers", reason=WHY)

pytestmark = pytest.mark.slow

SENTENCE = "The cats  sat, caf\u00e9."


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize("file_format", ["tfrecord", "array_record", "parquet"])
def test_a_data_loader_with_workers(build, file_format, start):
    built = build(text.corpus(200), format="tokens", file_format=file_format)
    source = prep.data_source(built.folder)
    expected = np.stack([record["input_ids"] for record in source])
    loader = torch.utils.data.DataLoader(source, 16, num_workers=2, multiprocessing_context=start)
    assert (torch.cat([batch["input_ids"] for batch in loader]).numpy() == expected).all()


@pytest.mark.parametrize("objective", ["mlm", "causal"])
@pytest.mark.parametrize(
    "name",
    ["trained", "given", "vocab.txt", "FacebookAI/roberta-base", "google-bert/bert-base-cased"],
)
def test_auto_tokenizer_makes_our_row(build, model, hub_model, tmp_path, name, objective):
    (tmp_path / "vocab.txt").write_text(WORDPIECES)
    local = {"trained": None, "given": model, "vocab.txt": tmp_path / "vocab.txt"}
    tokenizer = local[name] if name in local else hub_model(name)
    built = build(SENTENCE, tokenizer=tokenizer, format="tokens", objective=objective)
    theirs, ids = (
        transformers.AutoTokenizer.from_pretrained(built.folder),
        built.manifest.tokenizer["ids"],
    )
    roles = ["pad", "mask", "unk", *(["cls", "sep"] if objective == "mlm" else ["bos", "eos"])]
    assert [getattr(theirs, f"{role}_token_id") for role in roles] == [ids[own] for own in roles]
    assert len(theirs) == built.manifest.tokenizer["size"]
    row = [own for own in built.rows()[0].tolist() if own != ids["pad"]]
    assert theirs(SENTENCE, add_special_tokens=False)["input_ids"] == row[1:-1]
    if objective == "mlm":
        assert theirs(SENTENCE)["input_ids"] == row
        theirs.save_pretrained(saved := tmp_path / "saved")
        shutil.copy(f"{built.folder}/tokenizer_config.json", saved)
        assert transformers.AutoTokenizer.from_pretrained(saved)(SENTENCE)["input_ids"] == row


def test_auto_tokenizer_opens_what_was_published(build, hub, tmp_path):
    built = build(SENTENCE, format="tokens")
    to_hub.publish(DatasetReader(built.folder), "hf://datasets/org/rows", False, False)
    for name in ("tokenizer_config.json", "tokenizer.model"):
        (tmp_path / name).write_bytes(prep.storage.read(f"hf://datasets/org/rows/{name}"))
    ids = transformers.AutoTokenizer.from_pretrained(tmp_path)(SENTENCE)["input_ids"]
    assert ids == built.rows()[0, : len(ids)].tolist()


def test_a_causal_model_keeps_documents_apart(build):
    built = build("One short text.\n\nAnother one.", objective="causal")
    (record,) = prep.data_source(built.folder, boundaries=True, for_transformers=True)
    config = transformers.LlamaConfig(
        vocab_size=500,
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        use_cache=False,
    )
    model = transformers.LlamaForCausalLM(config)
    packed = model(**transformers.default_data_collator([record]))
    second = record["document_ids"] == 2
    alone = model(torch.tensor(record["input_ids"][second])[None])
    torch.testing.assert_close(packed.logits[0, second], alone.logits[0])


@pytest.mark.parametrize(("example", "objective"), [("torch_mlm", "mlm"), ("jax_causal", "causal")])
def test_an_example_learns_from_context(build, model, example, objective):
    """Each row repeats one word, and all words are as common: frequencies alone give log(words)."""
    pieces = text.processor(model).id_to_piece(list(range(101, 400)))
    words = [piece[1:] for piece in pieces if piece[0] == "\u2581" and piece[1:].islower()][:8]
    corpus = "\n\n".join(f"{word} " * 30 for word in words * 40)
    options = {"format": "tokens", "packing": "document", "max_encoder_length": 32}
    folder = build(corpus, objective=objective, **options).folder
    command = [sys.executable, text.ROOT / f"examples/{example}.py", folder]
    printed = subprocess.check_output(command, text=True)
    assert float(re.findall("loss (.*)", printed)[-1]) < math.log(len(words)) / 2
