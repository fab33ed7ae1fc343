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


@pytest.mark.parametrize(
    "line",
    [
        "build a --classifier a.bin --classifier b.bin",
        "build a --quality=c4 b --quality gopher",
        "build a --max_seq_length 64 --max-encoder-length 128",
        "build a --out x --out y",
        "stats a --json x --json y",
        "inspect d --grep x --grep y",
        "inspect d -n 3 -n 4",
    ],
)
def test_a_flag_with_two_values_is_refused(line):
    with pytest.raises(prep.UsageError, match="takes one value, and is given twice"):
        arguments.parse(line.split())


def test_a_flag_may_repeat_its_value():
    assert parsed("a", "--quality", "c4", "--quality", "c4").quality == "c4"


@pytest.mark.parametrize(
    "text",
    [
        "classifier: a\nclassifier: b",
        "inputs: [{path: a, min_words: 1, min-words: 2}]",
        "cluster: {kind: slurm, cores: 1, Cores: 2, memory: 8GB}",
        "cluster: '{kind: slurm, cores: 1, cores: 2, memory: 8GB}'",
    ],
)
def test_a_key_that_stands_twice_is_refused(tmp_path, text):
    (path := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(prep.UsageError, match="twice"):
        parsed("--config", path)
