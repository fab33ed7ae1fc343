"""What ends a document in plain text, where the user does not say."""

import gzip
import textwrap

import pytest

import prep
from prep import hints
from tests.support import text

STORIES = [f"Story {n} starts.\n\nIt ends." for n in range(40)]


@pytest.mark.parametrize(
    "marker",
    [
        "\n<|endoftext|>\n",
        "\r\n <|endoftext|> \r\n\r\n",
        "<|endoftext|>\n",
        "<|endoftext|>",
        " <|endoftext|> ",
    ],
)
@pytest.mark.parametrize("unit_bytes", [None, 100])
@pytest.mark.parametrize("is_last_marked", [False, True])
def test_end_of_text_ends_documents(read, monkeypatch, marker, unit_bytes, is_last_marked):
    monkeypatch.setattr("prep.inputs.read.streams.byte_streams.MAX_BLOCK_BYTES", 7)
    content = marker.join(STORIES) + marker.rstrip() * is_last_marked
    documents, counts = read("a.txt", content, unit_bytes=unit_bytes)
    assert documents == STORIES and counts.layouts == {"documents end at <|endoftext|>": 1}


@pytest.mark.parametrize("spell", [str.lower, lambda story: story.removesuffix("7.")])
def test_markers_within_lines_end_documents_whatever_lies_around_them(read, spell):
    stories = [spell(f"Story starts.\n\nIt ends at {n}.") for n in range(40)]
    assert read("a.txt", " <|endoftext|> ".join(stories))[0] == list(map(str.strip, stories))


def test_markdown_may_be_joined_so_too(read):
    content = "\n<|endoftext|>\n".join(STORIES)
    assert read("a.md", content)[0] == STORIES
    assert len(read("a.md", f"```\n{content}\n```")[0]) == 1


def test_a_first_document_may_be_a_book(read):
    book = text.corpus(2000).strip()
    content = f"{book}\n<|endoftext|>\nHe typed <|endoftext|> and left."
    assert read("a.txt.gz", gzip.compress(content.encode()))[0] == content.split(
        "\n<|endoftext|>\n"
    )


def test_a_marker_that_shows_too_late_is_refused(read, monkeypatch):
    monkeypatch.setattr("prep.inputs.read.formats.document_ends.LOOK_AHEAD_BYTES", 1000)
    content = f"{text.corpus(50)}<|endoftext|>\nMore."
    with pytest.raises(prep.UsageError, match="--document_separator"):
        read("a.txt", content)
    assert len(read("a.txt", content, document_separator="<|endoftext|>")[0]) == 2


def test_the_users_choice_wins_with_a_warning(read):
    documents, counts = read("a.txt", "One.\n<|endoftext|>\nTwo.", documents="file")
    assert len(documents) == 1 and "--documents" in next(hints.warnings(counts))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("spell", [str, lambda line: line.replace(".", "")])
def test_many_lines_and_no_blank_one_are_a_document_each(read, newline, spell):
    lines = list(map(spell, text.documents(300)))
    assert read("a.txt", newline.join([*lines, "", ""]), unit_bytes=5000)[0] == lines
    assert len(read("a.txt", newline.join(lines), documents="blank_line")[0]) == 1


@pytest.mark.parametrize(
    "lines",
    [
        textwrap.wrap(" ".join(text.documents(300))),
        [f"\u3000\u3000{paragraph}" for paragraph in text.documents(300)],
        text.documents(100),
    ],
    ids=["wrapped", "indented", "few"],
)
def test_other_unbroken_text_is_one_document(read, lines):
    assert len(read("a.txt", "\n".join(lines))[0]) == 1
