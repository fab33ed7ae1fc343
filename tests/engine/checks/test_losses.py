"""What a tokenizer loses, as <unk> or of the indentation of code, is refused where it matters."""

import functools
import gzip

import pytest

import prep
from prep.cli import arguments, commands
from prep.counts import Counts
from prep.dataset import losses
from prep.report import summary
from prep.tokenizers import loading, training
from tests.support import text
from tests.support.files import jsonl, write
from tests.support.huggingface import WORDPIECES, causal_tokenizer

ENGLISH = text.corpus(1500)  # About 450 kB.
CHINESE = text.chinese(4000)  # 12 kB, which the tests' vocabulary cannot spell.
SPACES = "def boat(water):\n    if water:\n        return the(water)\n    return boat\n\n" * 200
TABS = "int boat(int water) {\n\tif (water)\n\t\treturn the(water);\n}\n" * 200
MARKDOWN = "\n".join(
    f"{paragraph}\n\n- the boat\n    - the water\n" for paragraph in text.documents(60, seed=1)
)


def folder_of(tmp_path, files):
    return write(tmp_path / "in", {name: content.encode() for name, content in files.items()})


@pytest.fixture
def strict(build):
    return functools.partial(build, max_unknown=prep.Config().max_unknown, format="tokens")


@pytest.fixture
def early(monkeypatch):
    """Gives a small input the first look that a large one gets."""
    monkeypatch.setattr("prep.engine.checks.first_look._MIN_INPUT_BYTES", 0)
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 10_000)


def dry_run(tmp_path, *flags):
    flags = ["build", *flags, "--out", tmp_path / "planned", "--dry_run"]
    commands.build(arguments.parse(list(map(str, flags))))


@pytest.mark.parametrize("kind", ["sources", "glob", "language_field"])
def test_max_unknown_holds_for_each_group(strict, model, tmp_path, kind):
    rows = [{"text": ENGLISH, "lang": "en"}, {"text": CHINESE, "lang": "zh"}]
    files = {"en.txt": ENGLISH, "zh.txt": CHINESE, "all.jsonl": jsonl(rows).decode()}
    folder = folder_of(tmp_path, files)
    inputs = {
        "sources": [folder / "en.txt", folder / "zh.txt"],
        "glob": [folder / "*.txt"],
        "language_field": [folder / "all.jsonl"],
    }[kind]
    options = {"language_field": "lang"} if kind == "language_field" else {}
    with pytest.raises(prep.UsageError, match=r"^100% of the bytes of zh\S* become <unk>"):
        strict(inputs, **options)
    flags = [f"--{name}={value}" for name, value in options.items()]
    with pytest.raises(prep.UsageError, match=r"In a sample.* 100% of the bytes of zh"):
        dry_run(tmp_path, *inputs, "--tokenizer", model, *flags)
    strict(inputs, max_unknown=1, **options)


def test_a_stray_file_is_no_reason_to_refuse_until_it_is_weighted_up(strict, early, tmp_path):
    folder = folder_of(tmp_path, {"a.txt": " ".join(text.chinese(500)), "en.txt": ENGLISH})
    assert strict(folder / "*.txt").manifest.counts.unknown_bytes["a"] == 1500
    with pytest.raises(prep.UsageError, match="of the bytes of a become"):
        strict([prep.Source(folder / "a.txt", weight=20), folder / "en.txt"])


@pytest.mark.parametrize(
    ("lossy", "named"),
    [
        ({"zh.txt": CHINESE}, "zh"),
        ({f"zh{number}.txt": text.chinese(100, number) for number in range(60)}, "many small"),
        ({"zh.txt": text.chinese(100)}, None),
    ],
    ids=["one source", "many small ones", "a stray one"],
)
def test_groups_count_when_they_are_too_many_to_report(strict, tmp_path, monkeypatch, lossy, named):
    monkeypatch.setattr("prep.engine.job.plan._MAX_REPORTED_GROUPS", 10)
    english = {f"en{number}.txt": text.corpus(50, number) for number in range(30)}
    inputs = folder_of(tmp_path, english | lossy) / "*.txt"
    if named:
        with pytest.raises(prep.UsageError, match=f"100% of the bytes of {named}"):
            strict(inputs)
    else:
        counts = strict(inputs).manifest.counts
        assert counts.group_bytes == {"": counts.text_bytes} and set(counts.unknown_bytes) == {""}


def test_a_unit_of_many_files_reports_few_groups():
    counts = Counts()
    for number in range(5000):
        counts.group_bytes[str(number)], counts.unknown_bytes[str(number)] = 1000, number % 1000
    pooled = losses.with_small_groups_pooled(counts)
    assert len(pooled.group_bytes) < 100
    assert losses.as_one_group(pooled) == losses.as_one_group(counts)


def test_a_lossy_source_is_refused_before_the_long_work(strict, early, inline, tmp_path):
    folder = folder_of(tmp_path, {"en.txt": ENGLISH})
    (folder / "zh.txt.gz").write_bytes(gzip.compress(CHINESE.encode()))
    with pytest.raises(prep.UsageError, match=r"In a sample.* 100% of the bytes of zh"):
        strict([folder / "zh.txt.gz", folder / "en.txt"][::-1])
    assert not inline.ran


def test_a_source_is_not_judged_by_its_start(strict, early, tmp_path, monkeypatch):
    monkeypatch.setattr("prep.engine.checks.first_look._CLOSER_CHARACTERS", 8000)
    folder = folder_of(tmp_path, {"en.txt": ENGLISH * 2})
    preface = "\n\n".join(text.chinese(500, seed) for seed in range(16))
    (folder / "book.txt.gz").write_bytes(gzip.compress(f"{preface}\n\n{ENGLISH}".encode()))
    assert strict(folder / "*").manifest.counts.unknown_bytes.total() > 20_000


@pytest.mark.parametrize("code", [SPACES, TABS], ids=["spaces", "tabs"])
@pytest.mark.parametrize("objective", ["mlm", "causal"])
def test_a_vocabulary_trained_on_prose_keeps_indentation(strict, tmp_path, code, objective):
    model = f"{strict(text.SAMPLE, tokenizer=None).folder}/spiece.model"
    folder, code = tmp_path / "in", code[:400]
    write(folder, {"a.py": code.encode()})
    built = strict(folder, tokenizer=model, objective=objective, max_encoder_length=512)
    assert text.processor(model).decode(built.rows()[0].tolist()) == code


def test_prose_with_many_runs_of_spaces_gets_pieces_for_them():
    lines = [line.replace(". ", ".        ") for line in text.documents(100)]
    tokenizer = loading.parse(training.train(lines, None), "trained")
    assert len(tokenizer.encode(["the        the"]).ids) <= 4


@pytest.mark.parametrize(
    ("name", "code"),
    [("a.py", SPACES), ("a.c", TABS), ("a.yaml", "boat:\n  water: the\n" * 700)],
    ids=["spaces", "tabs", "yaml"],
)
@pytest.mark.parametrize("is_exported", [False, True])
def test_code_that_would_lose_its_indentation_is_refused(strict, tmp_path, name, code, is_exported):
    folder = folder_of(tmp_path, {name: code, "prose.txt": ENGLISH})
    inputs = [folder / name, folder / "prose.txt"]
    if is_exported:
        inputs = strict(inputs, format="documents", tokenizer=None).folder
    with pytest.raises(prep.UsageError, match=r"lose its indentation.*--substitute_newline ' '"):
        strict(inputs)


def test_the_loss_of_indentation_can_be_accepted(strict, model, tmp_path):
    folder = folder_of(tmp_path, {"a.py": SPACES.replace("(", " ").replace(")", " ")})
    with pytest.raises(prep.UsageError, match=r"In a sample.*lose its indentation"):
        dry_run(tmp_path, folder, "--tokenizer", model)
    dry_run(tmp_path, folder, "--tokenizer", model, "--substitute_newline", " ")
    with pytest.raises(prep.UsageError, match="lose its indentation"):
        strict(folder, substitute_newline="", out=tmp_path / "a")
    with pytest.raises(prep.UsageError, match="lose its indentation"):
        strict(folder, out=tmp_path / "b")
    built = strict(folder, substitute_newline=" ", out=tmp_path / "b")
    assert "the indentation of 14" in summary.describe(built.manifest, str(built.folder))
    strict(prep.Source(folder, substitute_newline=" "))
    strict(folder, max_unknown=1)


def test_code_is_refused_before_the_long_work(strict, early, inline, tmp_path):
    folder = folder_of(tmp_path, {"a.py": SPACES.replace("(", " ").replace(")", " ")})
    with pytest.raises(prep.UsageError, match=r"In a sample.*lose its indentation"):
        strict(folder)
    assert not inline.ran


@pytest.mark.parametrize("is_exported", [False, True])
def test_prose_and_markdown_are_not_taken_for_code(strict, early, tmp_path, is_exported):
    files = {"a.md": MARKDOWN, "b.rst": MARKDOWN[9:], "c.py": SPACES[:70]}
    inputs = folder_of(tmp_path, files | {"prose.txt": ENGLISH.replace(". ", ".   \t")}) / "*"
    if is_exported:
        inputs = strict(inputs, format="documents", tokenizer=None).folder
    assert 0 < strict(inputs).manifest.counts.flattened_code_bytes < 100


def test_which_tokenizers_keep_white_space(model, tmp_path):
    (wordpiece := tmp_path / "vocab.txt").write_text(f"{WORDPIECES}\na\nb\n##b")
    no_tab = causal_tokenizer(tmp_path / "bpe", {})
    for name, kept in [(model, False), (wordpiece, False), (no_tab, True)]:
        tokenizer = loading.load(str(name))
        assert (tokenizer.keeps_runs_of_spaces, tokenizer.keeps_tabs) == (kept, False)


@pytest.mark.parametrize("kind", ["folder", "export", "identified", "exported language"])
def test_max_unknown_holds_within_one_source_too(strict, build, tmp_path, kind):
    russian = "Паром отходит от северного причала каждое утро в семь часов.\n\n" * 120
    inputs = folder_of(tmp_path, {"en.txt": ENGLISH, "ru.txt": russian})
    options = {"language": "en,ru"} if kind in ("identified", "exported language") else {}
    if options:
        inputs = folder_of(tmp_path / "mixed", {"a.txt": f"{ENGLISH}\n{russian}"}) / "a.txt"
    if kind.startswith("export"):
        named = inputs if options else inputs / "*"
        inputs, options = build(named, format="documents", tokenizer=None, **options).folder, {}
    with pytest.raises(prep.UsageError, match=r"% of the bytes of .*\bru\b.* become <unk>"):
        strict(inputs, **options)


@pytest.mark.parametrize("program", [SPACES, TABS], ids=["spaces", "tabs"])
def test_a_table_of_code_is_refused_but_not_one_with_a_little(strict, tmp_path, program):
    def table(code, prose):
        texts = [*[program[:700]] * code, *text.documents(prose)]
        return (
            write(tmp_path, {"a.jsonl": jsonl({"text": document} for document in texts)})
            / "a.jsonl"
        )

    with pytest.raises(prep.UsageError, match="would lose its indentation"):
        strict(table(200, 20))
    assert (
        strict(table(200, 20), substitute_newline=" ", max_unknown=0.5).manifest.counts.documents
        == 220
    )
    assert not strict(table(5, 500)).manifest.counts.flattened_code_bytes
