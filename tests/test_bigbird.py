"""Real models learn from our data.

The BigBird tests are opt-in. Set BIGBIRD_CHECKOUT to a checkout of google-research/bigbird, and
BIGBIRD_PYTHON to a Python that can run it. Its own masker needs a NumPy older than 1.24, and
`prep.bigbird` needs this package, so BIGBIRD_PREP_PYTHON names a Python with the bigbird extra.
"""

import os
import re
import subprocess

import pytest

from prep.report import summary
from tests.support import text
from tests.support.builds import run

pytestmark = pytest.mark.slow

TINY = (
    "--num_hidden_layers=1 --hidden_size=32 --num_attention_heads=2 --intermediate_size=64 "
    "--num_warmup_steps=10 --learning_rate=1e-2"
)


def test_the_launcher_says_what_to_install():
    assert "bigbird extra" in run("-m", "prep.bigbird", program="python", status=2).stderr


def train(script, variable, folder, all_steps=(1, 110)):
    if not (os.environ.get("BIGBIRD_CHECKOUT") and os.environ.get(variable)):
        pytest.skip(f"set BIGBIRD_CHECKOUT and {variable}")
    script = script.replace("python -m", f"{os.environ[variable]} -m")
    environment = os.environ | {"PYTHONPATH": os.environ["BIGBIRD_CHECKOUT"]}
    losses = []
    for steps in all_steps:  # It reports only its last loss. A second run resumes the first.
        line = f"{script} {TINY} --num_train_steps={steps}"
        done = subprocess.run(
            line, shell=True, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-3000:]
        losses.append(float(re.findall(r"final step: (\d+\.\d+)", done.stderr)[-1]))
    print(f"loss {losses[0]:.2f} -> {losses[-1]:.2f}")
    return losses[0] - losses[-1], done.stderr


@pytest.mark.parametrize(
    ("format", "variable"),
    [
        ("masked", "BIGBIRD_PYTHON"),
        ("text", "BIGBIRD_PYTHON"),
        ("tokens", "BIGBIRD_PREP_PYTHON"),
        ("text", "BIGBIRD_PREP_PYTHON"),
    ],
)
def test_bigbird_learns_with_the_command_that_is_printed(build, tmp_path, format, variable):
    built = build(text.corpus(2000), format=format, tokenizer=None, max_encoder_length=512)
    printed = re.findall(r"(?:^  .*\n?)+", summary.describe(built.manifest, built.folder), re.M)
    (script,) = (s for s in printed if ("prep.bigbird" in s) == ("PREP" in variable))
    assert train(script.rstrip(), variable, tmp_path)[0] > 0.5


@pytest.mark.parametrize("length", [8, 513, 640, 1000, 1020, 4095, 4100, 8192])
def test_the_printed_command_trains_at_any_length(build, tmp_path, length):
    built = build(text.corpus(600), max_encoder_length=length)
    (script,) = re.findall(r"(?:^  .*\n?)+", summary.describe(built.manifest, built.folder), re.M)
    _, log = train(f"{script.rstrip()} --train_batch_size=1", "BIGBIRD_PREP_PYTHON", tmp_path, [3])
    assert ("Using block sparse attention" in log) == (length > 512)


def test_bigbird_learns_straight_from_text_files(tmp_path):
    script = f"python -m prep.bigbird --data_dir '{text.SAMPLE}/data_*.txt' --output_dir model"
    assert train(script, "BIGBIRD_PREP_PYTHON", tmp_path)[0] > 0.5
