"""`examples/lm_loss.py`, with the real model. It skips without that, or the extra `trainers`."""

import importlib.util
import json
import os
import random
import runpy
import subprocess
import sys

import pytest

from tests.conftest import REAL_HUB
from tests.support.builds import run
from tests.support.exports import rows_by_split
from tests.support.files import jsonl
from tests.support.text import ROOT, SAMPLE

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not all(map(importlib.util.find_spec, ["torch", "transformers"])),
        reason="pip install '.[trainers]'",
    ),
]

EXAMPLE = ROOT / "examples" / "lm_loss.py"
PROSE = (SAMPLE / "data_harbour.txt").read_text().strip().split("\n\n")


@pytest.fixture(scope="module")
def environment():
    """That of a process which has the model, and asks the Hub for nothing more."""
    example = runpy.run_path(str(EXAMPLE))
    online = {name: value for name, value in (os.environ | REAL_HUB).items() if value is not None}
    download = f"""
import huggingface_hub
for file in ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]:
    huggingface_hub.hf_hub_download({example["MODEL"]!r}, file, revision={example["REVISION"]!r})
"""
    done = subprocess.run([sys.executable, "-c", download], env=online, capture_output=True)
    if done.returncode:
        pytest.skip(f"{example['MODEL']} cannot be had: {done.stderr.decode().splitlines()[-1]}")
    return online | {"HF_HUB_OFFLINE": "1"}


def test_the_documented_limits_keep_prose_and_drop_the_rest(environment, tmp_path):
    rng = random.Random(0)
    shuffled = [" ".join(rng.sample(text.split(), len(text.split()))) for text in PROSE]
    texts = [*PROSE, *shuffled, "Buy cheap boats now. " * 500]
    rng.shuffle(texts)
    (path := tmp_path / "a.jsonl").write_bytes(jsonl({"text": text} for text in texts))
    flags = ["--format", "documents", "--test_fraction", 0, "--workers", 1, "--memory", "2GiB"]
    flags += ["--steps", "examples.lm_loss:LanguageModelLoss"]
    flags += ["--steps", "where: lm_loss > 2 and lm_loss < 6"]
    run("build", path, "--out", tmp_path / "out", *flags, cwd=ROOT, env=environment)
    assert sorted(row["text"] for row in rows_by_split(tmp_path / "out")["train"]) == sorted(PROSE)


def test_as_a_program_it_gives_the_loss_that_the_model_gives_each_text_alone(environment, tmp_path):
    texts = [PROSE[0], "Yes", PROSE[1][:60], PROSE[2], "The ferry leaves at seven."]
    (path := tmp_path / "a.jsonl").write_bytes(jsonl({"text": text} for text in texts))
    program = [sys.executable, EXAMPLE, path, "--out", tmp_path / "out"]
    subprocess.run(program, env=environment, check=True)
    splits = rows_by_split(tmp_path / "out").values()
    losses = {row["text"]: row["lm_loss"] for rows in splits for row in rows}

    alone = f"""
from examples import lm_loss
tokenizer, model = lm_loss.load_model()
rows = [tokenizer.encode(tokenizer.bos_token + text, return_tensors="pt") for text in {texts!r}]
print([model(row, labels=row).loss.item() for row in rows])
"""
    expected = subprocess.check_output([sys.executable, "-c", alone], cwd=ROOT, env=environment)
    assert [losses[text] for text in texts] == pytest.approx(json.loads(expected), abs=1e-3)
