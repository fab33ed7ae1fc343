import os
import pickle
import tracemalloc

import pytest

import prep
from prep.inputs import units
from prep.inputs.find.discovery import DiscoverySettings, discover
from tests.support import text
from tests.support.builds import digests
from tests.support.exports import rows_by_split
from tests.support.files import jsonl, write
from tests.support.reading import read_documents

CORPUS = text.corpus(120)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "data").mkdir()
    (path := tmp_path / "data" / "a.txt").write_text(CORPUS)
    return path


@pytest.mark.parametrize("place", [".", "out"])
def test_output_among_the_input_is_never_read(build, source, place):
    first = build(source.parent, out=source.parent / place).manifest
    assert build(source.parent, out=source.parent / place).manifest == first
    assert not first.counts.passed_over
    for other in (build(source.parent, out=source.parent / "b"), build(source.parent / "**")):
        assert other.manifest.splits == first.splits
        assert list(other.manifest.counts.passed_over) == ["part of a dataset that prep built"]


def test_files_are_read_once_and_others_are_reported(tmp_path):
    files = {"a.txt": b"A", "sub/b.md": b"B", ".hidden.txt": b"H", ".git/c.txt": b"H"}
    files |= {"photo.JPG": b"x", "blob": bytes(range(256)), "meta.json": b'{"version": "v1"}'}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)
    os.symlink(tmp_path, tmp_path / "sub" / "loop")
    os.symlink(tmp_path / "a.txt", tmp_path / "z.txt")
    documents, counts = read_documents([tmp_path, tmp_path / "*.txt", tmp_path / "a.txt"])
    assert documents == ["A", "B"]
    assert counts.passed_over == {"hidden": 1, "not text": 2, "no text field": 1}
    assert "photo.JPG" in counts.examples


def test_a_name_with_glob_characters_is_taken_literally(read):
    assert read("a [1].txt", "A")[0] == ["A"]


def test_an_input_that_matches_nothing_is_an_error_beside_one_that_does(tmp_path):
    (tmp_path / "a.txt").write_text("Some text.")
    with pytest.raises(prep.UsageError, match=r"\*\.text: no file matches"):
        read_documents([tmp_path / "*.txt", tmp_path / "*.text"])


def test_empty_files_are_an_error(read):
    with pytest.raises(prep.DataError, match=r"a\.txt: every file is empty"):
        read("a.txt", "")


def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(prep.UsageError, match="it is a pipe"):
        read_documents(tmp_path / "pipe")


def files_of(*inputs):
    return discover(DiscoverySettings(prep.Config(inputs=inputs).inputs)).files


@pytest.mark.parametrize("pattern", ["", "/*", "/**", "/**/*.txt"])
def test_broken_links_and_pipes_are_reported_and_loops_of_links_end(source, pattern):
    data = source.parent
    os.mkfifo(data / "pipe.txt")
    for name, target in {"gone.txt": "nowhere", "self.txt": "self.txt"}.items():
        os.symlink(target, data / name)
    if pattern != "/*":
        os.symlink(".", data / "one")
        os.symlink(".", data / "two")
    documents, counts = read_documents(f"{data}{pattern}")
    assert len(documents) == 120
    assert counts.passed_over == {"broken link": 2, "pipe or device": 1}


@pytest.mark.parametrize("order", [1, -1])
def test_the_narrowest_input_decides_the_weight(tmp_path, order):
    (tmp_path / "sub").mkdir()
    for name in ("a.txt", "b.md", "m.txt", "sub/c.txt"):
        (tmp_path / name).write_text("Text.")
    weights = {"": 2, "/m.txt": 5, "/*.md": 3, "/sub": 1}
    sources = [prep.Source(f"{tmp_path}{path}", weight) for path, weight in weights.items()]
    actual = {file.name: file.weight for file in files_of(*sources[::order])}
    assert actual == {"a.txt": 2, "b.md": 3, "m.txt": 5, "sub/c.txt": 1}


def test_groups_get_the_shortest_labels_that_differ(tmp_path):
    for name in ("x/en/a.txt", "y/en/a.txt", "y/de/a.txt", "y/b.txt", os.fsdecode(b"y/\xff.txt")):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Text.")
    groups = [file.group for file in files_of(f"{tmp_path}/**")]
    assert groups == ["x/en/a", "b", "de/a", "y/en/a", os.fsdecode(b"\xff")]


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["", "/*.txt"])
def test_a_plan_holds_nothing_for_each_file(tmp_path, pattern):
    for number in range(5000):
        (tmp_path / f"{number}.txt").write_text("Text.")
    files_of(tmp_path)  # Fills the interpreter's own lists of spare objects.
    tracemalloc.start()
    (unit,) = units.plan_units(files_of(f"{tmp_path}{pattern}"))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5000 * 40
    assert len(list(pickle.loads(pickle.dumps(unit)).parts)) == 5000


def test_a_shard_is_an_input_to_any_build_but_its_own(build, source, tmp_path):
    first = build(source, format="text", out=source.parent)
    before = digests(first.folder)
    os.symlink(source.parent / first.manifest.shards[0].name, link := tmp_path / "a.tfrecord")
    for inputs in ([link], [source, link]):
        with pytest.raises(prep.UsageError, match="is part of the dataset at --out"):
            build(inputs, out=first.folder, overwrite=True)
    assert build(link, format="text").manifest.counts.tokens == first.manifest.counts.tokens
    as_a_shell_would = sorted(source.parent.iterdir())
    build(as_a_shell_would, format="text", out=first.folder, overwrite=True)
    assert digests(first.folder) == before


@pytest.fixture
def two_languages(tmp_path):
    rows = [
        {"text": f"{lang} {n}", "title": f"{lang.upper()}{n}", "lang": lang}
        for lang in ("de", "en")
        for n in range(2)
    ]
    return write(tmp_path / "data", {"all_2024.jsonl": jsonl(rows)})


def readers(folder, *inputs):
    """The weight, which tells the inputs apart, and the group of each file that is read."""
    sources = [prep.Source(f"{folder}{path}", weight) for weight, path in enumerate(inputs, 1)]
    return [(file.weight, file.group) for file in files_of(*sources)]


@pytest.mark.parametrize(
    ("inputs", "weights"),
    [
        (["/all_2024.jsonl", "/./all_2024.jsonl"], [1, 2]),
        (["", "/"], [1, 2]),
        (["/*.jsonl", "/*.jsonl"], [1, 2]),
        (["/all_*", "/*_2024.*"], [1, 2]),
        (["", "/all_2024.jsonl", "/all_2024.jsonl"], [2, 3]),
        (["/*", "/*.jsonl", ""], [2]),
        (["/**/*.jsonl", "/*.jsonl"], [2]),
        (["/al*_2024.jsonl", "/al?_2024.jsonl"], [2]),
    ],
    ids=str,
)
def test_each_input_reads_a_file_unless_another_is_narrower(two_languages, inputs, weights):
    actual = readers(two_languages, *inputs)
    assert [weight for weight, _ in actual] == weights
    assert len({group for _, group in actual}) == len(weights)


def test_a_glob_that_matches_part_of_anothers_files_is_narrower(two_languages):
    write(two_languages, {"news.jsonl": b'"More."'})
    assert readers(two_languages, "/*.jsonl", "/all*")[0] == (2, f"{two_languages.name}/all*")
    assert len(readers(two_languages, "/*.jsonl", "/all*")) == 2


def test_globs_that_overlap_in_part_are_refused_unless_each_has_its_own_documents(two_languages):
    write(two_languages, {"news.jsonl": b'"More."', "all.txt": b"More."})
    with pytest.raises(prep.UsageError, match=r"all_2024\.jsonl matches both .* neither is narrow"):
        readers(two_languages, "/*.jsonl", "/all*")
    assert len(readers(two_languages, "/*.jsonl", "/all*", "/all*.jsonl")) == 3
    sources = [
        prep.Source(f"{two_languages}/{pattern}", language=language)
        for pattern, language in {"*.jsonl": "de", "all*": "en"}.items()
    ]
    assert len(files_of(*sources)) == 4


def test_a_folder_is_broader_than_one_that_it_links_to(two_languages, tmp_path):
    (tmp_path / "a/b/c").mkdir(parents=True)
    (tmp_path / "a/b/c/link").symlink_to(two_languages)
    assert readers(tmp_path, "/a/b/c", "/data") == [(2, "data")]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"where": "lang == de"}, {"where": "lang == en"}, {"train": "de 0,de 1,en 0,en 1"}),
        ({"where": "lang == de"}, {"where": "lang == de"}, {"train": "de 0,de 1"}),
        (
            {"where": "lang == de"},
            {"where": "lang == de", "text_field": "title"},
            {"train": "de 0,de 1,DE0,DE1"},
        ),
        (
            {"where": "lang == de"},
            {"where": "lang == en", "split": "test"},
            {"train": "de 0,de 1", "test": "en 0,en 1"},
        ),
    ],
)
def test_two_sources_of_one_file(build, two_languages, first, second, expected, caplog):
    sources = [
        prep.Source(two_languages / "all_2024.jsonl", **settings) for settings in (first, second)
    ]
    rows = rows_by_split(build(sources, format="documents", tokenizer=None).folder)
    assert {split: ",".join(row["text"] for row in rows[split]) for split in rows} == expected
    assert not caplog.messages


def test_two_sources_of_one_file_have_a_share_each(build, tmp_path):
    rows = [{"text": settings, "n": n % 2} for n, settings in enumerate(text.documents(600))]
    path = write(tmp_path, {"a.jsonl": jsonl(rows)}) / "a.jsonl"
    sources = [prep.Source(path, where=f"n == {n}", share=0.25 + n / 2) for n in range(2)]
    tokens = build(sources, format="tokens").manifest.counts.group_tokens
    assert tokens["a (2)"] / tokens.total() == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize(
    ("first", "second", "warning"),
    [
        ({"path": "", "weight": 2}, {"path": "/*.jsonl"}, "data adds nothing"),
        ({"path": ""}, {"path": "", "split": "test"}, "2024.jsonl is both trained on and held out"),
    ],
)
def test_an_overlap_that_may_not_be_meant_is_reported(
    build, two_languages, caplog, first, second, warning
):
    build(
        [settings | {"path": f"{two_languages}{settings['path']}"} for settings in (first, second)]
    )
    assert warning in caplog.text
