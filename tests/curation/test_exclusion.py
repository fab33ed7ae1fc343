import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.cli import arguments
from prep.corpus.letters import Letters
from prep.curation import report
from prep.steps import excluded_runs
from tests.support import text
from tests.support.files import delimited, jsonl, parquet, zipped

CLEAN = text.documents(10)
QUESTION = "Which planet isn't larger than Earth, although its well-known day lasts 243 of ours?"
OTHER = "How many kilometres of railway did the expedition survey between the two harbours?"


@pytest.mark.parametrize(
    "quoted",
    [
        QUESTION,
        QUESTION.upper(),
        QUESTION.replace(" ", "\n  "),
        QUESTION.replace("'", "\u2019").replace("-", ""),
        "Which planet is n't larger than Earth , although its well - known day lasts",
        "larger than Earth, although its well-known day lasts 243 of ours",
        QUESTION.replace("243", "\uff12\uff14\uff13").replace(" ", "\u00a0")[10:],
    ],
)
def test_however_an_item_is_quoted(curate, saved, quoted):
    built = curate(saved([*CLEAN, f"{CLEAN[0]}{quoted}{CLEAN[1]}"]), exclude=saved([QUESTION]))
    assert built.kept == sorted(CLEAN)


def test_a_short_overlap_or_one_across_documents_or_items_is_none(curate, saved):
    texts = [QUESTION[:45], QUESTION[45:], f"{QUESTION[-40:]} {OTHER[:40]}"]
    built = curate(saved(texts), exclude=saved([QUESTION, OTHER]))
    assert built.kept == sorted(map(str.strip, texts))


def test_scripts_without_spaces(curate, saved):
    item, other = text.chinese(80), text.chinese(200, seed=1)
    texts = [other, other + item[30:55] + other, other + item[30:54]]
    assert curate(saved(texts), exclude=saved([item])).kept == sorted([texts[0], texts[2]])


def test_counts_for_each_input_and_its_short_items(curate, saved, tmp_path):
    rows = [{"id": "q1", "question": QUESTION, "answer": "Venus"}, {"question": "Why is it so?"}]
    (tmp_path / "quiz.parquet").write_bytes(parquet(rows))
    (tmp_path / "exam.zip").write_bytes(zipped({"a.txt": f"{OTHER}\n\n{QUESTION}"}))
    inputs = saved([{"body": own} for own in [*CLEAN, QUESTION, OTHER]])
    built = curate(
        inputs, text_field="body", exclude=[tmp_path / "quiz.parquet", tmp_path / "exam.zip"]
    )
    assert built.kept == sorted(CLEAN)
    assert report.exclusions(built.counts)[1:] == [["exam", "2", "0", "2"], ["quiz", "2", "1", "1"]]
    assert "1 of 2 in quiz" in next(report.warnings(built.counts))


def test_every_prose_field_of_an_item_counts(curate, saved):
    exclude = saved([{"context": OTHER, "question": QUESTION, "label": 1}])
    assert curate(saved([*CLEAN, OTHER, QUESTION]), exclude=exclude).kept == sorted(CLEAN)


def test_held_out_documents_are_left_alone(curate, saved):
    inputs = [saved([*CLEAN, QUESTION]), prep.Source(saved([QUESTION]), split="test")]
    built = curate(inputs, exclude=saved([QUESTION]))
    assert (built.kept, built.texts("test")) == (sorted(CLEAN), [QUESTION])


def test_a_run_across_two_chunks(build, saved, monkeypatch):
    monkeypatch.setattr("prep.corpus.document.CHUNK_CHARACTERS", 200)
    texts = [f"{'word ' * count}{QUESTION} {'end ' * 80}" for count in range(60)]
    built = build(saved([*texts, "Kept."]), format="tokens", exclude=saved([QUESTION]))
    assert built.manifest.counts.documents == 1


def test_other_exclusions_make_another_dataset(build, saved, tmp_path):
    options = {"exclude": saved([QUESTION], "b.jsonl"), "out": tmp_path / "out"}
    inputs = saved(CLEAN)
    assert build(inputs, **options).manifest == build(inputs, **options).manifest
    saved([OTHER], "b.jsonl")
    for changed in (options, options | {"exclude": ()}):
        with pytest.raises(prep.UsageError, match="what is excluded differs"):
            build(inputs, **changed)


def test_nothing_to_exclude_is_an_error(build, saved, tmp_path):
    with pytest.raises(prep.PrepError, match=r"exclude: .*missing"):
        build(saved(CLEAN), exclude=tmp_path / "missing")
    with pytest.raises(prep.DataError, match="exclude: no text was found in numbers"):
        build(saved(CLEAN), exclude=[saved([QUESTION]), saved([{"a": 1}], "numbers.jsonl")])


def test_too_much_to_exclude_is_refused(build, saved, monkeypatch):
    monkeypatch.setattr(excluded_runs, "MAX_RUNS", 100)
    with pytest.raises(prep.UsageError, match="more words than the limit of 100"):
        build(saved(CLEAN), exclude=saved(CLEAN))


def test_an_unquoted_glob_is_not_trained_on():
    with pytest.raises(prep.UsageError, match="b follows --exclude"):
        arguments.parse(["build", "data", "--exclude", "a", "b", "--out", "out"])


@given(texts=st.lists(st.text(), min_size=1, max_size=4), before=st.text())
def test_a_hash_depends_on_the_letters_alone(texts, before):
    together = Letters([before, *texts])
    bounds = together.text_bounds
    alone = [Letters([own]) for own in texts]
    expected = [int(own.hashes(own.text_bounds[:1], own.text_bounds[1:])[0]) for own in alone]
    assert together.hashes(bounds[1:-1], bounds[2:]).tolist() == expected


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": delimited([{QUESTION: OTHER, "A": "B"}])},
        {"a.jsonl": jsonl([{"q": QUESTION, "a": "x"}, {"q": OTHER, "a": 4, "c": ["y", 3.5]}])},
        {"a.jsonl": jsonl([{"q": QUESTION}] * 1100 + [{"hint": {"text": [OTHER]}}])},
        {
            "a.parquet": parquet(
                [{"q": QUESTION, "h": []}] * 1100 + [{"q": "", "h": [{"t": OTHER}]}]
            )
        },
        {
            "README.md": b"---\nconfigs:\n- {config_name: a, data_files: a.jsonl, default: true}\n"
            b"- {config_name: b, data_files: b.jsonl}\n---\n",
            "a.jsonl": jsonl([{"q": QUESTION}]),
            "b.jsonl": jsonl([{"q": OTHER}]),
        },
        {"a.jsonl": jsonl([{"q": QUESTION, "scores": {OTHER: 1}}])},
        {"test.jsonl": jsonl([{"q": QUESTION}, {"q": OTHER}])},
    ],
)
def test_benchmarks_as_they_come(curate, saved, tmp_path, caplog, files):
    (folder := tmp_path / "benchmark").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    built = curate(saved([*CLEAN, QUESTION, OTHER]), exclude=folder, on_error="skip")
    assert built.kept == sorted(CLEAN) and "trained on: README" not in caplog.text
    assert "is trained on" not in caplog.text


def test_no_item_is_lost_in_silence(build, saved):
    folder = saved([QUESTION], "benchmark/a.jsonl").parent
    (folder / "logo.png").write_bytes(b"x")
    build(saved(CLEAN), exclude=folder)
    (folder / "b.pkl").write_bytes(b"\x80\4\0\0")
    with pytest.raises(prep.DataError, match=r"could be trained on.*b\.pkl"):
        build(saved(CLEAN), exclude=folder)
    (folder / "c.txt").write_bytes(b"caf\xe9")
    with pytest.raises(prep.DataError, match=r"exclude: .*c\.txt.*Flags do not apply"):
        build(saved(CLEAN), exclude=folder, on_error="skip")


def test_an_item_of_short_fields_is_short(build, saved):
    item = {"question": "Which planet is the largest?", "choices": ["It is the red one"] * 4}
    counts = build(saved(CLEAN), exclude=saved([item])).manifest.counts
    assert counts.short_excluded_items.total() == 1
