"""The command line."""

import subprocess
import sys

import pytest

import prep
from prep.cli import arguments
from tests.support.builds import run


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "COMMAND"),
        ("build a.txt --dupe_facter 2", "did you mean --dupe_factor"),
        ("build a.txt", "--out"),
        ("build --out o", "No input"),
        ("build a.txt --out gs:/bucket", "two slashes"),
        ("build absent.txt --out o", "absent.txt: no such file"),
        ("verify .", "not a dataset"),
        ("stats a.txt", "--tokenizer"),
    ],
)
def test_a_wrong_call_exits_2_and_leaves_nothing(tmp_path, line, message):
    refused = run(*line.split(), status=2, cwd=tmp_path)
    assert message in refused.stderr and len(refused.stderr.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "prep", "build", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--masked_lm_prob" in done.stdout and "argparse" in imported
    assert not imported & {"numpy", "tensorflow", "pyarrow", "yaml", "gcsfs", "sentencepiece"}


def parsed(*words):
    return arguments.to_config(arguments.parse(["build", *map(str, words)]))


def test_flags_take_dashes_and_aliases_and_mix_with_inputs():
    config = parsed("a", "--max-seq-length", 4096, "b", "--vocab_model_file=v", "--overwrite")
    assert config == prep.Config(
        inputs=["a", "b"], max_encoder_length=4096, tokenizer="v", overwrite=True
    )


def test_flags_win_over_the_config_file(tmp_path):
    (path := tmp_path / "a.yaml").write_text("inputs: a\nmax_seq_length: 128\noverwrite: yes")
    config = parsed("b", "--config", path, "--max_encoder_length", 256)
    assert config == prep.Config(inputs=["b"], max_encoder_length=256, overwrite=True)


def test_beams_flags_are_one_value():
    assert parsed("--runner", "beam", "--beam_options", "--runner=X --a='b c'").beam_options == (
        "--runner=X",
        "--a=b c",
    )
