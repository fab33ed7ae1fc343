"""What `prep vocab`, `stats`, `inspect` and `publish` accept takes effect, or is refused."""

import logging

import pytest

import prep
from prep.cli import arguments, commands
from tests.support import text
from tests.support.files import jsonl, write


@pytest.fixture
def command(inline, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text(text.corpus(30))

    def run(name, *flags):
        getattr(commands, name)(arguments.parse([name, *map(str, flags)]))

    return run


@pytest.mark.parametrize(
    "name", ["tokenizer.json", "vocab.txt", "merges.TXT", "a.vocab", "a.tiktoken", "a.model.gz"]
)
def test_a_vocabulary_is_not_written_under_another_formats_name(command, tmp_path, name):
    with pytest.raises(prep.UsageError, match=r"a SentencePiece model.*with \.model"):
        command("vocab", "a.txt", "--out", name)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("name", ["a.model", "a.spm", "vocab", "sp.32k"])
def test_any_other_name_gets_a_sentencepiece_model(command, tmp_path, name):
    command("vocab", "a.txt", "--out", name, "--vocab_size", 450)
    assert len(text.processor(tmp_path / name)) == 450


def test_prep_vocab_refuses_a_field_that_no_record_has(command, tmp_path):
    write(tmp_path, {"a.jsonl": jsonl([{"text": "The boat."}])})
    with pytest.raises(prep.UsageError, match="toxic"):
        command("vocab", "a.jsonl", "--where", "toxic != true", "--out", "a.model")
    assert not (tmp_path / "a.model").exists()


def test_a_configs_options_for_other_commands_are_named(command, tmp_path, caplog):
    (tmp_path / "job.yaml").write_text("dupe_factor: 2\nvocab_size: 450")
    with caplog.at_level(logging.INFO, "prep"):
        command("vocab", "a.txt", "--config", "job.yaml", "--out", "a.model")
    assert "for other commands than prep vocab: dupe_factor." in caplog.text


def test_prep_vocab_samples_every_unit_as_a_build_does(command, build, tmp_path, monkeypatch):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 5000)
    (tmp_path / "b.txt").write_text("\n\n".join(text.chinese(100, seed) for seed in range(9)))
    flags = ["--temperature", 3, "--test_fraction", 0]
    command("vocab", "a.txt", "b.txt", "--out", "a.model", *flags)
    built = build(["a.txt", "b.txt"], tokenizer=None, temperature=3)
    assert (tmp_path / "a.model").read_bytes() == (
        tmp_path / built.folder / "spiece.model"
    ).read_bytes()


def test_prep_stats_refuses_what_it_would_ignore(command, model):
    for flags, message in [
        (["a.txt", "--json", "figures.csv"], "would be JSON"),
        (["a.txt", "--per_document", "documents.parquet"], "would be CSV"),
        (["a.txt", "--csv", ""], "--csv must be"),
        (["a.txt", "--format", "tokens", "--max_predictions_per_seq", 9], "masked records only"),
    ]:
        with pytest.raises(prep.UsageError, match=message):
            command("stats", *flags, "--tokenizer", model)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["causal", "source"])
def test_estimates_follow_the_newline_rule_of_the_objective_and_the_source(build, tmp_path, kind):
    (path := tmp_path / "a.txt").write_text(text.corpus(50).replace(". ", ".\n"))
    options = {"inputs": path, "objective": "causal"}
    if kind == "source":
        options = {"inputs": prep.Source(path, substitute_newline=" the boat ")}
    built = build(tokenizer=None, **options)
    (row,) = prep.stats(prep.Config(tokenizer=built.folder, workers=1, **options))
    assert row["estimated_tokens"] == built.manifest.counts.tokens_read


def test_prep_inspect_refuses_what_it_would_ignore(command, build):
    folder = build("The boat.").folder
    for flags, message in [
        (["--record", 0, "-n", 5], "-n does not apply"),
        (["--dropped", "--split", "test"], "--split does not apply"),
        (["--html", "a.html", "--split", "train"], "--split does not apply"),
        (["--html", "a.pdf"], "would be HTML"),
        (["--html", ""], "--html must be"),
        (["--split", ""], "has no split"),
    ]:
        with pytest.raises(prep.UsageError, match=message):
            command("inspect", folder, *flags)


def test_public_is_refused_for_a_repository_that_stays_private(command, build, hub):
    folder, private = build("The boat.").folder, hub.add("me/private", {}, private=True)
    with pytest.raises(prep.UsageError, match="exists and is private"):
        command("publish", folder, private, "--public")
    assert not hub.repos["me/private"].files
    for _ in range(2):
        command("publish", folder, "hf://datasets/me/new", "--public")
    assert not hub.repos["me/new"].private and "README.md" in hub.repos["me/new"].files
