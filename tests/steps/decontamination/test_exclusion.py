import itertools

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.cli import arguments
from prep.corpus.letters import Letters
from prep.dataset import funnel_report
from prep.steps.decontamination import item_search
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
    texts = [other, other + item[30:63] + other, other + item[30:62]]
    assert curate(saved(texts), exclude=saved([item])).kept == sorted([texts[0], texts[2]])


def test_counts_for_each_input_and_its_short_items(curate, saved, tmp_path):
    rows = [{"id": "q1", "question": QUESTION, "answer": "Venus"}, {"question": "Why is it so?"}]
    (tmp_path / "quiz.parquet").write_bytes(parquet(rows))
    (tmp_path / "exam.zip").write_bytes(zipped({"a.txt": f"{OTHER}\n\n{QUESTION}"}))
    inputs = saved([{"body": body} for body in [*CLEAN, QUESTION, OTHER]])
    built = curate(
        inputs, text_field="body", exclude=[tmp_path / "quiz.parquet", tmp_path / "exam.zip"]
    )
    assert built.kept == sorted(CLEAN)
    assert funnel_report.exclusions(built.counts)[1:] == [
        ["exam", "2", "2", "0", "2"],
        ["quiz", "2", "1", "1", "1"],
    ]
    assert "1 of 2 in quiz" in next(funnel_report.warnings(built.counts))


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
        build(saved(CLEAN), exclude=[saved([QUESTION]), saved([{"a": 1.5}], "numbers.jsonl")])


def test_too_much_to_exclude_is_refused(build, saved, monkeypatch):
    monkeypatch.setattr(item_search, "MAX_WORDS", 100)
    with pytest.raises(prep.UsageError, match="more words than the limit of 100"):
        build(saved(CLEAN), exclude=saved(CLEAN))


def test_an_unquoted_glob_is_not_trained_on():
    with pytest.raises(prep.UsageError, match="b follows --exclude"):
        arguments.parse(["build", "data", "--exclude", "a", "b", "--out", "out"])


@given(texts=st.lists(st.text(), min_size=1, max_size=4), before=st.text())
def test_a_hash_depends_on_the_letters_alone(texts, before):
    together = Letters([before, *texts])
    bounds = together.text_bounds
    alone = [Letters([string]) for string in texts]
    expected = [int(part.hashes(part.text_bounds[:1], part.text_bounds[1:])[0]) for part in alone]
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


def test_a_header_is_no_item(build, saved, tmp_path):
    (tmp_path / "a.csv").write_bytes(delimited([{"id": 1, "question": QUESTION, "answer": "x"}]))
    counts = build(saved(CLEAN), exclude=tmp_path / "a.csv").manifest.counts
    assert counts.excluded_items == {"a": 1} and not list(funnel_report.warnings(counts))


def test_strings_in_a_map_and_without_spaces(curate, saved, tmp_path):
    gene = "".join(CLEAN[0].split()).upper()[::-1][:80]
    maps = pa.array([[("q", [QUESTION])]], pa.map_(pa.string(), pa.list_(pa.string())))
    pq.write_table(pa.table({"m": maps, "a": [OTHER], "b": [gene]}), tmp_path / "a.parquet")
    built = curate(saved([*CLEAN, QUESTION, gene]), exclude=tmp_path / "a.parquet")
    assert built.kept == sorted(CLEAN)


INSTRUCTION = "Read the argument below with care, and decide whether its conclusion holds."
ARGUMENTS = [
    f"{claim[:-1]} and so on and forth." for claim in text.documents(90, 7, sentences=(2, 2))
]


@pytest.mark.parametrize("count", [3, 80])
@pytest.mark.parametrize(
    "item",
    [
        lambda argument: {"q": f"{INSTRUCTION} {argument}"},
        lambda argument: {"q": f"{argument} {INSTRUCTION}"},
        lambda argument: {"instruction": INSTRUCTION, "q": argument},
    ],
)
def test_a_template_is_no_contamination(curate, saved, item, count):
    clean = [" ".join(item(argument).values()) for argument in ARGUMENTS[-3:]]
    leaks = [" ".join(item(ARGUMENTS[0]).values()), ARGUMENTS[1]]
    built = curate(saved(clean + leaks), exclude=saved(map(item, ARGUMENTS[:count]), "b.jsonl"))
    assert built.kept == sorted(clean)
    assert funnel_report.exclusions(built.counts)[1] == ["b", str(count), "2", "0", "2"]


@pytest.mark.parametrize(
    "form", [f"{INSTRUCTION} {{}} is odd. {INSTRUCTION[::-1]}", f"{INSTRUCTION} Is {{}} odd"]
)
def test_an_item_that_only_fills_a_slot(curate, saved, form):
    items, clean = [form.format(number) for number in range(1, 60)], [form.format(777)]
    built = curate(saved(items + clean), exclude=saved(items))
    assert built.kept == clean and not built.counts.short_excluded_items.total()


def test_a_passage_or_a_question_that_a_few_items_share_still_counts(curate, saved):
    passages = text.documents(5, seed=8, sentences=(12, 12))
    items = [{"p": passages[n % 5], "q": argument} for n, argument in enumerate(ARGUMENTS[:30])]
    items += [{"q": QUESTION, "a": argument} for argument in ARGUMENTS[30:34]]
    assert curate(saved([*CLEAN, passages[0], QUESTION]), exclude=saved(items)).kept == sorted(
        CLEAN
    )


@pytest.mark.parametrize(
    "stock",
    [
        " ".join(map(str, range(1980, 2010))),
        "0, " * 80,
        "na na hey " * 12,
        "January, February, March, April, May, June, July, August, September",
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
    ],
)
def test_a_run_that_any_text_may_hold(curate, saved, stock):
    clean = f"{CLEAN[0]} {stock} {CLEAN[1]}"
    assert curate(saved([clean, QUESTION]), exclude=saved([f"{stock} {QUESTION}"])).kept == [clean]


def test_a_phrase_that_many_documents_have_is_none_but_a_whole_item_is(curate, saved):
    clean = [f"{argument} {OTHER}" for argument in ARGUMENTS[:20]]
    leaks = [f"{argument} {QUESTION}" for argument in ARGUMENTS[20:40]]
    exclude = saved([f"{CLEAN[0]} {OTHER} {CLEAN[1]}", QUESTION])
    assert curate(saved(clean + leaks), exclude=exclude).kept == sorted(clean)


@pytest.mark.parametrize(
    ("quoted", "is_leak"),
    [
        ("Which river flows through the town of Marnow?", True),
        ("Which river flows through the town of Marnowitz?", False),
        ("Which river flows through the town?", False),
        ("Q: Who painted the red barn?\nA: Odile Varn", True),
        ("Who painted the red barn? Nobody knows.", False),
        ("It is one of the longest in all the world.", False),
        ("Is it so? Yes.", False),
    ],
)
def test_a_short_item_is_matched_whole(curate, saved, quoted, is_leak):
    items = [
        {
            "question": "Which river flows through the town of Marnow?",
            "choices": ["Elda", "It is one of the longest in all the world"],
            "evidence": OTHER,
        },
        {"question": "Who painted the red barn?", "answer": "Odile Varn"},
        {"question": "Is it so?", "answer": "Yes"},
    ]
    built = curate(saved([CLEAN[0], f"{CLEAN[1]} {quoted} {CLEAN[2]}"]), exclude=saved(items))
    assert len(built.kept) == (1 if is_leak else 2)
    assert built.counts.short_excluded_items.total() == 1


SHORT = [f"Which river flows through the town of {town}?" for town in ("Marnow", "Tessen", "Orl")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n".join(SHORT).encode()),
        ("a.jsonl", jsonl({"p": f"{INSTRUCTION}\nQ: {item}\nA:"} for item in SHORT)),
        ("a.jsonl", jsonl({"p": f"{item}\nA. Elda\nB. Rhine\nC. Nile\nD. Po"} for item in SHORT)),
        (
            "a.jsonl",
            jsonl({"title": "A town in the hills", "q": item[:-1], "p": OTHER} for item in SHORT),
        ),
        ("a.csv", "".join(f"{item[:-1]},Elda,Rhine,A\n" for item in SHORT).encode()),
    ],
)
def test_short_questions_as_benchmarks_store_them(curate, saved, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    leaks = [f"{CLEAN[0]} {item} {CLEAN[1]}" for item in SHORT]
    assert curate(saved([*CLEAN, *leaks]), exclude=tmp_path / name).kept == sorted(CLEAN)


@pytest.mark.parametrize(
    ("item", "clean"),
    [
        (
            {"title": "American_Civil_War", "q": QUESTION, "a": "Abraham Lincoln"},
            "Abraham Lincoln led the Union in the American Civil War.",
        ),
        (
            {"q": "The United States is", "a": "a republic"},
            "The United States is no less a republic.",
        ),
        ({"q": QUESTION, "page": f"https://a.org/{OTHER.replace(' ', '_')}"}, OTHER),
    ],
)
def test_a_title_a_link_or_a_plain_stem_identifies_nothing(curate, saved, item, clean):
    assert curate(saved([clean]), exclude=saved([item])).kept == [clean]


def address(number):
    return ".".join(str(40 + number * prime % 59) for prime in (3, 7, 11, 13))


@pytest.mark.parametrize(
    "form",
    [
        "A router has the interfaces {0} and {1} and gets a packet for {2} from the host {0}. Why?",
        f"{INSTRUCTION} Is {{0}} odd? {INSTRUCTION[::-1]}",
        "Who is the owner of the host {0} by now?",
        "Forward the note of joanna.{3}.bloggs@harbour{3}.example to all, and to ann{3}@b.org.",
        "Sort {0}, {1}, {2}, {0}, {2}, {1}, {1}, {0}, {0}, {2}, {2}, {1} by their distance.",
    ],
)
@pytest.mark.parametrize("masked_by", ["job", "source", "earlier build"])
def test_items_that_differ_only_in_addresses_are_found_once_masked(
    build, curate, saved, form, masked_by
):
    questions = [form.format(address(n), address(n + 20), address(n + 37), n) for n in range(20)]
    exclude = saved({"q": question, "a": n} for n, question in enumerate(questions))
    leaks = [f"{host} {question}" for host, question in zip(ARGUMENTS, questions, strict=False)]
    clean = [*CLEAN, INSTRUCTION, "Mail email@example.com. " * 9, "192.0.2.1, " * 30 + "and so on."]
    inputs, options = saved(clean + leaks), {}
    if masked_by == "job":
        options["pii"] = "mask"
    elif masked_by == "source":
        inputs = [prep.Source(inputs, pii="mask")]
    else:
        inputs = build(inputs, format="documents", tokenizer=None, pii="mask").folder
    built = curate(inputs, exclude=exclude, **options)
    assert built.kept == sorted(map(str.strip, clean))
    assert funnel_report.exclusions(built.counts)[1][1:] == ["20", "20", "0", "20"]


VERSES = [
    "The heron wades in the shallow bay.",
    "Grey wings",
    "Nobody saw where the ferry went.",
    "Cold water",
    "A bell rang twice[1] across the sound.",
]


@pytest.mark.parametrize("is_earlier_build", [False, True])
def test_the_lines_that_c4_removes_hide_no_item(build, curate, saved, is_earlier_build):
    host, item = "\n".join([text.ENGLISH] * 5), "\n".join(VERSES)
    inputs, options = saved([host, f"{host}\n{item}"]), {"quality": "c4"}
    if is_earlier_build:
        inputs, options = build(inputs, format="documents", tokenizer=None, **options).folder, {}
    assert curate(inputs, exclude=saved([{"poem": item}]), **options).kept == [host]


def test_a_question_is_found_though_its_answer_was_removed(curate, saved, tmp_path):
    host = "\n".join([text.ENGLISH] * 5)
    inputs = saved([host, f"{host}\nWho painted the red barn?\nOdile Varn"])
    options = {"quality": "c4", "cache_dir": tmp_path / "cache"}
    assert len(curate(inputs, **options).kept) == 2
    exclude = saved([{"question": "Who painted the red barn?", "answer": "Odile Varn"}])
    assert curate(inputs, exclude=exclude, **options).kept == [host]


def test_repeated_lines_hide_no_item_unless_they_are_all_of_it(curate, saved):
    pages = [f"{page}\nGrey wings\nCold water\n{QUESTION}" for page in CLEAN]
    item = "\n".join(VERSES)
    built = curate(saved([*pages, item]), exclude=saved([item, QUESTION]), max_line_repeats=5)
    assert built.kept == sorted(CLEAN)


def assertion(prompt, language):
    return f"assert solve{language}({prompt * 7919}) == {prompt * language * 104729 + 7}"


@pytest.mark.parametrize(("prompts", "languages"), [(80, 12), (6, 12), (80, 60)])
@pytest.mark.parametrize(
    "item",
    [
        lambda prompt, tests: {"prompt": prompt, "tests": tests},
        lambda prompt, tests: {"prompt": f"{INSTRUCTION} {prompt}", "tests": tests},
        lambda prompt, tests: {"prompt": f"{INSTRUCTION}\n{prompt}\n{tests}"},
    ],
)
def test_a_prompt_with_tests_in_many_languages_is_no_template(
    curate, saved, item, prompts, languages
):
    leaks = [f"{argument[:120]} {argument[::-1][:40]}" for argument in ARGUMENTS[:prompts]]
    items = [
        item(prompt, assertion(number, language))
        for number, prompt in enumerate(leaks)
        for language in range(languages)
    ]
    clean = [f"{INSTRUCTION} {argument}" for argument in ARGUMENTS[-3:]]
    built = curate(saved(clean + leaks), exclude=saved(items))
    assert built.kept == sorted(clean)
    assert built.counts.found_excluded_items.total() == len(items)


def test_each_language_may_be_an_input_of_its_own(curate, saved):
    inputs = [
        saved(
            {"prompt": question, "tests": assertion(n, language)}
            for n, question in enumerate(SHORT)
        )
        for language in range(12)
    ]
    assert curate(saved([*CLEAN, *SHORT]), exclude=inputs).kept == sorted(CLEAN)


def test_each_of_several_instructions_is_a_template(curate, saved):
    items = [{"task": ARGUMENTS[n % 10][:150], "q": assertion(n, 1)} for n in range(600)]
    assert len(curate(saved(ARGUMENTS[:10]), exclude=saved(items)).kept) == 10


def test_an_item_is_either_found_or_reported_as_not_checked(curate, saved):
    words = iter(dict.fromkeys(" ".join(text.documents(400, seed=3)).lower().split()))
    items = [
        {"q": " ".join(itertools.islice(words, size)).replace(".", "") + end, "a": answer}
        for size in range(2, 8)
        for end in ("", "?")
        for answer in ("", "Yes", "Odile")
    ]
    items += [
        {"q": "Name the red barn", "a": "Odile Varnow"},
        dict.fromkeys("qa", "Is the old barn red?"),
    ]
    built = curate(
        saved([CLEAN[0], *("\n".join(item.values()) for item in items)]), exclude=saved(items)
    )
    found, unchecked = built.counts.found_excluded_items, built.counts.short_excluded_items
    assert found.total() and unchecked.total() and found.total() + unchecked.total() == len(items)
