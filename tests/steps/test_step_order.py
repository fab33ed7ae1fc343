"""Built-in steps among `steps`: in any order, and more than once."""

from pathlib import Path

import pytest

import prep
from tests.support import text
from tests.support.files import write

PAGES = [
    {"text": "The same words.", "score": 0},
    {"text": "The same words.", "score": 1},
    {"text": "Other.", "score": 1},
]
PROSE = [f"Menu\n{document}" for document in text.documents(30)]


def test_dedup_can_come_before_a_filter(export, saved):
    path, where, dedup = saved(PAGES), {"where": "score > 0"}, {"dedup": "exact"}
    assert len(export(path, steps=[where, dedup]).rows) == 2
    built = export(path, steps=[dedup, where], keep_dropped=True)
    assert [row["text"] for row in built.rows] == ["Other."]
    survivor, duplicate = built.dropped
    assert (survivor["step"], duplicate["survivor_id"]) == ("where", survivor["id"])


def test_a_step_can_occur_twice(export, saved):
    def shorten(document):
        return prep.Edit(text=document.text[:3])

    built = export(
        saved(["One a", "One a", "One b"]),
        dedup="exact",
        steps=[shorten, {"dedup": "exact"}],
        keep_dropped=True,
    )
    assert built.counts.steps == ["dedup", "shorten", "dedup (2)"]
    assert [(row["step"], row["survivor_place"][-6:]) for row in built.dropped] == [
        ("dedup", "line 1"),
        ("dedup (2)", "line 1"),
    ]


def test_options_are_short_for_their_steps(export, saved, tmp_path):
    (tmp_path / "blocked.txt").write_text("s1.org")
    texts = [*PROSE, PROSE[0], text.GERMAN, f"Ask jo@harbour.org. {text.ENGLISH}"]
    path = saved([{"text": page, "url": f"//s{n % 7}.org"} for n, page in enumerate(texts)])
    steps = [
        {"pii": "mask"},
        {"block_domains": tmp_path / "blocked.txt"},
        {"language": "en", "min_language_score": 0.2},
        {"signals": True},
        {"where": "word_count > 9 and language_score > 0"},
        {"max_line_repeats": 5},
        {"min_words": 12},
        {"quality": "gopher", "quality_limits": {"word_count": {"min": 20}}},
        {"exclude": saved(PROSE[3:5])},
        {"dedup": "near"},
    ]
    listed = export(path, steps=steps, keep_dropped=True)
    as_options = export(
        path, keep_dropped=True, **{k: v for step in steps for k, v in step.items()}
    )
    assert listed.rows == as_options.rows != [] and listed.dropped == as_options.dropped
    assert listed.counts == as_options.counts


def test_each_exclude_has_its_own_inputs(export, saved):
    first, second = saved(PROSE[:1], "first.jsonl"), saved(PROSE[1:2], "second.jsonl")
    built = export(saved(PROSE), exclude=first, steps=[{"exclude": second}], keep_dropped=True)
    assert [(row["step"], row["text"]) for row in built.dropped] == [
        ("exclude", PROSE[0]),
        ("exclude (2)", PROSE[1]),
    ]


def test_a_changed_file_of_a_step_makes_a_dataset_out_of_date(export, saved, tmp_path):
    options = {"inputs": saved(PROSE), "out": tmp_path / "out", "exclude": saved(PROSE[:1])}
    export(steps=[{"exclude": saved(PROSE[1:2], "a.jsonl")}], **options)
    with pytest.raises(prep.UsageError, match="a file that one reads"):
        export(steps=[{"exclude": saved(PROSE[2:3], "a.jsonl")}], **options)


def test_a_late_pii_also_masks_what_was_dropped_before_it(export, saved):
    rows = [{"text": "Ask jo@harbour.org", "by": "jo@harbour.org"}, {"text": "One.", "by": "me"}]
    where = "by != 'jo@harbour.org'"
    with pytest.raises(prep.UsageError, match="which --pii has masked by then"):
        export(saved(rows), where=where, pii="mask")
    built = export(saved(rows), where=where, steps=[{"pii": "mask"}], keep_dropped=True)
    assert [row["by"] for row in built.dropped] == ["email@example.com"]
    (trace,) = Path(built.folder).glob("prep-trace.json")
    assert "Ask email@example.com" in trace.read_text() and "harbour" not in trace.read_text()


@pytest.mark.parametrize("is_cached", [False, True])
def test_a_host_that_pii_masks_is_still_blocked(export, saved, tmp_path, is_cached):
    write(tmp_path, {"blocked.txt": b"8.8.8.8"})
    path = saved(
        [{"text": "One.", "url": "http://8.8.8.8/a"}, {"text": "Two.", "url": "//8.8.4.4"}]
    )
    options = {"cache_dir": tmp_path / "cache"} if is_cached else {}
    (row,) = export(path, pii="mask", block_domains=tmp_path / "blocked.txt", **options).rows
    assert (row["text"], list(row)) == ("Two.", ["text", "id", "source", "url"])


def test_block_domains_needs_no_url_if_no_document_reaches_it(export, saved, tmp_path):
    write(tmp_path, {"blocked.txt": b"b.org"})
    steps = [{"block_domains": tmp_path / "blocked.txt"}]
    short = prep.Source(saved([{"text": "One.", "url": "//a.org"}]), steps=steps)
    (row,) = export([short, saved(["Two words."])], min_words=2).rows
    assert row["text"] == "Two words."


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("rate", "steps must be a list in which"),
        ([5], "steps must be a list in which"),
        ([{"min_word": 5}], "item 1: Unknown option 'min_word'. Did you mean min_words"),
        ([{"min_words": "x"}], "item 1: min_words must be"),
        ([{"min_words": 5, "dedup": "exact"}], "dedup is no option of the step min_words"),
        ([{"min_language_score": 0.5}], "it names no step"),
        (["a:b", {"dedup": "none"}], "item 2: with that value, dedup does nothing"),
        ("{min_words: 5", "Correct the YAML"),
    ],
)
def test_a_wrong_list_is_refused(steps, message):
    with pytest.raises(prep.UsageError, match=message):
        prep.Config(steps=steps)


def test_what_would_take_no_effect_is_refused(export, saved):
    path = saved(PAGES)
    with pytest.raises(prep.UsageError, match="dedup spans all sources"):
        prep.Source(path, steps=[{"dedup": "exact"}])
    with pytest.raises(prep.UsageError, match="min_language_score does nothing"):
        export(path, steps=[{"language": "all", "min_language_score": 0.9}])
    with pytest.raises(prep.UsageError, match="takes it in its own item"):
        export(path, min_language_score=0.9, steps=[{"language": "en"}])
    with pytest.raises(prep.UsageError, match="every input has `steps: none`"):
        export(prep.Source(path, steps="none"), steps=[{"min_words": 2}])


def test_a_search_needs_no_more_quotes_as_a_step():
    page = {"text": "A text.", "url": "https://a.org/tag/x"}
    assert next(prep.clean([page], steps="where: '/tag/' not in url")).dropped
