"""YAML config files."""

import dataclasses
import re
import subprocess
import sys

import pytest
import yaml

import prep
from prep.cli import arguments
from prep.config.options import Scope
from tests.support.text import ROOT


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda p: p.name)
def test_a_shipped_config_loads_by_path_and_by_name(path):
    config = prep.Config.read(path)
    assert (config.inputs or config.cluster) and config == prep.Config.read(path.stem)


def test_the_complete_config_has_every_build_option_at_its_default(tmp_path):
    path = ROOT / "configs" / "masked.yaml"
    names = {f.name for f in dataclasses.fields(prep.Config) if f.metadata["scope"] != Scope.STATS}
    (tmp_path / "a.yaml").write_text(
        uncommented := re.sub(r"(?m)^# (?=\w+: )", "", path.read_text())
    )
    assert yaml.safe_load(uncommented).keys() == names
    assert prep.Config.read(tmp_path / "a.yaml", inputs=(), out=None) == prep.Config()


def config_of(*flags):
    return arguments.to_config(arguments.parse(["build", *map(str, flags)]))


@pytest.mark.parametrize("later", ["causal", "masked", "tokens_4096"])
def test_a_shipped_config_undoes_no_cleaning_and_no_paths(later):
    alone, both = (
        config_of("--config", later),
        config_of("--config", "web_crawl", "--config", later),
    )
    assert (both.dedup, both.quality, both.max_line_repeats) == ("near", "gopher", 100)
    assert (both.inputs[0].path, both.out) == ("crawl/*.warc.wet.gz", "out/web_crawl")
    for name in ("objective", "format", "max_encoder_length"):
        assert getattr(both, name) == getattr(alone, name)


def test_later_configs_win_and_then_flags(tmp_path):
    (first := tmp_path / "a.yaml").write_text(
        "dedup: near\nmin_words: 3\nmax_seq_length: 16\nout: a"
    )
    (second := tmp_path / "b.yaml").write_text(
        "dedup: exact\nmin_words: null\nout: b\nrandom_seed: 1"
    )
    config = config_of("--config", first, "--config", second, "--random_seed", 2)
    assert config == prep.Config(dedup="exact", max_encoder_length=16, out="b", random_seed=2)


def test_no_repeated_flag_is_lost_where_both_are_meant():
    assert config_of("--hub_config", "de", "--hub_config", "fr").hub_config == "de,fr"
    with pytest.raises(prep.UsageError, match="--transform takes one value"):
        config_of("--transform", "a:f", "--transform", "b:g")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_yaml_however_saved(tmp_path, encoding, newline):
    content = "---\n# Mine\nInputs:\n  - {path: caf\u00e9, name: no}\n\n"
    content += "Test-Fraction: 1e-3\nhub_config: 20231101.10\n"
    (path := tmp_path / "A.YML").write_text(content, encoding, newline=newline)
    source = prep.Source("caf\u00e9", name="no")
    assert prep.Config.read(path) == prep.Config(
        inputs=[source], test_fraction=0.001, hub_config="20231101.10"
    )


BOMB = (
    "inputs: [&a0 [x, x, x, x]"
    + "".join(f", &a{n + 1} [*a{n}, *a{n}, *a{n}]" for n in range(40))
    + "]"
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dupe_facter: 2", "Did you mean dupe_factor"),
        ("masked_lm_prob: 15", "from 0.001 to 1"),
        ("masked_lm_prob: 0,15", "from 0.001 to 1"),
        ("temperature: 0.3", "temperature of 3.33"),
        ("inputs: [{path: a, wieght: 2}]", "Did you mean weight"),
        ("inputs: [{weight: 2}]", "path must be a path"),
        ("format: tfrecord", "one of masked, tokens, text"),
        ("shard_size: 128", "such as 64MB"),
        ("encoding: zlib", "cp1252"),
        ("out: gs:/bucket", "two slashes"),
        ("out: az://bucket", "gs://"),
        ("max_predictions_per_seq: 600", "at most max_encoder_length"),
        ("format: text\nformat: tokens", "line 2: format is set twice"),
        ("tokenizer: a\nvocab_model_file: b", "given twice"),
        ("inputs:\n\t- a", "line 2: .*not tabs"),
        ("- a", "option: value"),
        ("out: caf\xe9", "line 1 is not valid UTF-8"),
        ("out: !!python/object/apply:os.getcwd []", "Correct the YAML"),
        ("out: " + "[" * 10**5, "limit of 20 levels"),
        ("#" * (5 << 20), "limit of 4 MiB"),
        (BOMB, "path must be a path"),
    ],
    ids=range(21),
)
def test_a_wrong_config_names_the_file_and_the_fix(tmp_path, content, message):
    (path := tmp_path / "a.yaml").write_text(content, "latin-1")
    with pytest.raises(prep.UsageError, match=rf"a\.yaml: .*{message}"):
        prep.Config.read(path)


def test_flags_apply_before_the_file_is_validated(tmp_path):
    (path := tmp_path / "a.yaml").write_text("max_predictions_per_seq: 600\nmax_seq_length: 8")
    assert prep.Config.read(path, max_encoder_length="4096").predictions == 600
    with pytest.raises(prep.UsageError, match=r"^max_encoder_length must be"):
        prep.Config.read(path, max_encoder_length="long")


def test_python_reads_configs_as_the_command_does(tmp_path):
    (path := tmp_path / "a.yaml").write_text("min_words: 3\nmax_encoder_length: 16")
    config = prep.Config.read("fineweb", path, inputs=tmp_path, out="out", max_seq_length=32)
    flags = ("--config", "fineweb", "--config", path, "--out", "out", "--max_seq_length", 32)
    assert config == config_of(tmp_path, *flags)
    assert (config.dedup, config.min_words, config.max_encoder_length) == ("near", 3, 32)


def test_none_restores_a_default():
    assert prep.Config.read("fineweb", dedup=None).dedup == prep.Config().dedup != "near"
    assert prep.Config.read(max_seq_length=None) == prep.Config()


def test_python_objects_pass_through():
    source = prep.Source("a.txt", weight=2)
    cluster = prep.Config(cluster={"kind": "slurm", "jobs": 2, "cores": 2, "memory": "8GB"}).cluster
    config = prep.Config.read("slurm", inputs=[source], cluster=cluster)
    assert config.inputs == (source,) and config.cluster is cluster


@pytest.mark.parametrize("configs", [(), ("fineweb",)])
def test_a_wrong_keyword_is_blamed_on_no_file(configs):
    with pytest.raises(prep.UsageError, match=r"^Unknown option 'dedupe'. Did you mean dedup"):
        prep.Config.read(*configs, dedupe="near")


def test_yaml_is_imported_only_for_a_config():
    code = "import prep, sys; prep.Config.read(out='a'); sys.exit('yaml' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
