from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prep.dataset import funnel_report
from tests.support import text
from tests.support.files import zipped

BODIES = text.documents(30)


def test_menus_go_and_the_rest_stays(curate, saved, small_units, tiny_tables):
    pages = [f"Home | About\r\n{body}\n\nThe end {n}.\n (c) Us " for n, body in enumerate(BODIES)]
    built = curate(saved([*pages, "Home | About"]), max_line_repeats=29)
    assert built.kept == sorted(f"{body}\n\nThe end {n}." for n, body in enumerate(BODIES))
    assert built.counts.lines_removed == 61
    assert built.counts.dropped == {"max_line_repeats: no text is left": 1}


@settings(max_examples=15)
@given(
    pages=st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=5), min_size=1, max_size=20),
    limit=st.integers(1, 5),
)
def test_a_line_counts_once_for_each_document(curate, saved, tiny_tables, pages, limit):
    counts = Counter(line for lines in pages for line in set(lines))
    pages = [[f"Page {number}", *lines] for number, lines in enumerate(pages)]
    built = curate(saved(map("\n".join, pages)), max_line_repeats=limit)
    kept = [[line for line in lines if counts[line] <= limit] for lines in pages]
    assert built.kept == sorted(map("\n".join, kept))


def test_lines_are_seen_before_newlines_are_replaced(curate):
    pages = "\n\n".join(f"Menu\n{body}" for body in BODIES)
    assert curate(pages, max_line_repeats=5, substitute_newline=" ").kept == sorted(BODIES)


def test_with_dedup_a_much_copied_page_keeps_one_whole_copy(curate, saved):
    built = curate(saved(BODIES[:1] * 10 + BODIES[1:3]), max_line_repeats=2, dedup="exact")
    assert built.kept == sorted(BODIES[:3])


def test_pages_that_differ_only_in_their_menus_are_copies(curate, saved):
    pages = [f"{menu}\n{body}" for menu in ("Menu", "Index") for body in BODIES]
    assert curate(saved(pages), max_line_repeats=5, dedup="exact").kept == sorted(BODIES)


def test_a_long_document_loses_its_lines_in_every_chunk(curate, saved, monkeypatch):
    monkeypatch.setattr("prep.corpus.document.CHUNK_CHARACTERS", 100)
    lines = [f"Line{number}" for number in range(200)]
    long = "\n".join(f"{line}\nMenu" for line in lines)
    built = curate(saved([long, "Menu\nShort"]), max_line_repeats=1)
    assert sorted(" ".join(built.kept).split()) == sorted([*lines, "Short"])


def test_losing_most_of_the_text_is_a_warning(curate, saved):
    built = curate(saved(f"{BODIES[0]}\nPage {n}" for n in range(9)), max_line_repeats=2)
    assert "max_line_repeats removed 9" in next(funnel_report.warnings(built.counts))


@pytest.mark.parametrize("tables", [None, "tiny_tables"])
def test_an_article_survives_its_mirrors_once(curate, saved, small_units, request, tables):
    if tables:
        request.getfixturevalue(tables)
    article = "\n".join(text.documents(4, seed=1, sentences=(6, 8)))
    mirrors = [f"Mirror {number}\n{article}\nMenu" for number in range(15)]
    pages = [f"{body}\nMenu" for body in BODIES]
    built = curate(saved(mirrors + pages), max_line_repeats=10, dedup="near")
    assert built.kept == sorted([f"Mirror 0\n{article}", *BODIES])


def test_an_article_survives_beside_a_source_that_skips_dedup(curate, saved):
    article = "\n".join(text.documents(4, seed=1, sentences=(6, 8)))
    mirrors = saved(f"Mirror {number}\n{article}" for number in range(15))
    inputs = [mirrors, {"path": saved(["Other."]), "steps": "none"}]
    built = curate(inputs, max_line_repeats=10, steps=[{"dedup": "near"}])
    assert built.kept == [f"Mirror 0\n{article}", "Other."]


@pytest.mark.parametrize("dedup", ["exact", "near"])
def test_pages_that_mostly_share_their_lines_lose_no_text(curate, saved, tiny_tables, dedup):
    shared = "\n".join(text.documents(8, seed=1, sentences=(6, 8)))
    bodies = text.documents(15, seed=2, sentences=(5, 5))
    built = curate(saved(f"{body}\n{shared}" for body in bodies), max_line_repeats=10, dedup=dedup)
    assert built.kept == sorted([f"{bodies[0]}\n{shared}", *bodies[1:]])


PROGRAM = '''"""A tool."""
# Licensed under the usual terms.
import os
from sys import argv


def main{0}():
    print(os.getcwd(), argv[{0}])
    return None
'''
PROGRAMS = [PROGRAM.format(number) for number in range(8)]


def test_source_files_are_left_whole_from_an_archive_and_from_an_export(build, curate, tmp_path):
    sources = [f"Shared words\nnumber {number}" for number in range(8)]
    archive = tmp_path / "code.zip"
    archive.write_bytes(zipped({f"{number}.lisp": code for number, code in enumerate(sources)}))
    export = build(archive, format="documents", tokenizer=None, max_line_repeats=2).folder
    for inputs in (archive, export):
        built = curate(inputs, max_line_repeats=2)
        assert built.kept == sources and not built.counts.lines_removed


def test_programs_in_records_are_left_whole(curate, saved):
    in_c = [f"/* Ours. */\n#include <a.h>\nint f{n}(void)\n{{\n  return 0;\n}}" for n in range(8)]
    built = curate(saved(PROGRAMS + in_c), max_line_repeats=2)
    assert built.kept == sorted(map(str.strip, PROGRAMS + in_c))


@pytest.mark.parametrize(
    "code",
    [
        "```\npip install it\n```",
        "~~~sh\npip install it\n~~~",
        "````md\n```\nSome words\n```\nMore words\n````",
        "import os\n# The folder\nx = os.getcwd()\nprint(x)",
    ],
)
@pytest.mark.parametrize("is_markdown", [False, True])
def test_a_page_loses_its_menu_and_keeps_its_code(curate, saved, tmp_path, code, is_markdown):
    kept = [f"{body}\n{code}\nThat is {number}." for number, body in enumerate(BODIES[:8])]
    pages = [f"Home | About\n{page}\nContact us\nTerms\nads.push({{}});" for page in kept]
    (tmp_path / "pages").mkdir()
    for number, page in enumerate(pages):
        (tmp_path / f"pages/{number}.md").write_text(page)
    built = curate(tmp_path / "pages" if is_markdown else saved(pages), max_line_repeats=2)
    assert sorted(map(str.strip, built.kept)) == sorted(kept)
