"""Source files, notebooks and projects."""

import gzip
import json

import pytest

import prep
from prep.dataset.reader import DatasetReader
from tests.support import text
from tests.support.files import jsonl, write, zipped
from tests.support.reading import by_split, read_documents

PROGRAM = "    # Indented from its start.\nimport os\n\n\ndef f(x):\n\tif x:\n        return 1\n"
PACKAGE = json.dumps({"name": "tide", "description": "A small tool that reads tables"}, indent=2)


@pytest.mark.parametrize(
    "name", ["a.py", "A.CPP", "a.md", "a.rst", "a.tex", "a.yml", "Makefile", "CMakeLists.txt"]
)
@pytest.mark.parametrize(
    "saved", [PROGRAM.encode(), PROGRAM.replace("\n", "\r\n").encode("utf-16")], ids=["LF", "CRLF"]
)
def test_a_source_file_is_one_document_as_written(read, name, saved):
    assert read(name, saved, unit_bytes=10)[0] == [PROGRAM]


def test_the_users_choice_of_documents_wins(read):
    assert read("a.md", "One.\n\nTwo.", documents="blank_line")[0] == ["One.", "Two."]
    assert read("a.md", "One.\n\nTwo.", input_format="text")[0] == ["One.", "Two."]


def test_a_huge_one(read):
    assert read("a.md.gz", gzip.compress((huge := PROGRAM * 50_000).encode()))[0] == [huge]


def test_the_text_decides_where_the_name_cannot(read):
    for name, content in [("run", "#!/bin/sh\n\nls\n"), ("A.cs", "using X;\n\nclass A {\n}\n")]:
        assert read(name, content)[0] == [content]
    assert read("europarl.cs", "Dobr\u00fd den.\n\nAhoj.")[0] == ["Dobr\u00fd den.", "Ahoj."]
    assert read("film.ts", bytes(range(256)))[1].passed_over == {"not text": 1}


def test_a_notebook_is_its_cells_source(read):
    cells = [
        {"cell_type": "markdown", "source": ["# Tide\n", "\n", "Tables."]},
        {
            "cell_type": "code",
            "source": "if x:\n    y()\n",
            "outputs": [{"text": "Printed words."}],
        },
        {"cell_type": "code", "source": []},
    ]
    assert read("a.ipynb", json.dumps({"cells": cells}))[0] == [
        "# Tide\n\nTables.\n\nif x:\n    y()"
    ]
    with pytest.raises(prep.DataError, match=r"a\.ipynb: .*not a Jupyter notebook"):
        read("a.ipynb", '{"cells": [')


@pytest.mark.parametrize("pattern", ["repo", "repo/**", "repo.zip"])
@pytest.mark.parametrize("has_marker", [False, True])
def test_all_of_a_repository_is_training_text(tmp_path, pattern, has_marker):
    names = "main.py train.py test.py train/loop.py test/test_loop.py lib.c README.md test/test.txt"
    files = {name: f"# {name}\n" for name in names.split() if name != "test/test.txt"}
    files |= {
        "test/test.txt": "A fixture.",
        "config/model.json": PACKAGE,
        "LICENSE": "Free.\n\nAll.\n",
    }
    files |= {"package.json": PACKAGE} if has_marker else {}
    saved = {f"repo/{name}": content.encode() for name, content in files.items()}
    write(tmp_path, saved | {"repo.zip": zipped(saved)})
    texts_by_split, counts = by_split(f"{tmp_path}/{pattern}")
    assert texts_by_split == {"train": sorted(files.values())} and not counts.passed_over


def test_a_projects_tables_are_still_tables(tmp_path):
    rows = [{"id": 1, "abstract": "A mill stands here."}, {"id": 2, "abstract": "It is very old."}]
    write(tmp_path, {"setup.py": b"setup()", "a.json": json.dumps(rows).encode()})
    assert read_documents(tmp_path)[0] == [*(row["abstract"] for row in rows), "setup()"]


@pytest.mark.parametrize("scripts", ["get.py clean.py", "setup.py"])
def test_data_beside_scripts_is_still_data(tmp_path, scripts):
    documents = text.documents(2000)
    rows = [{"text": document} for document in documents[:4]]
    files = {"part-0": jsonl(rows[:2]), "items.jl": jsonl(rows[2:])}
    files["corpus.en"] = "\n\n".join(documents[4:]).encode()
    write(tmp_path, files | dict.fromkeys(scripts.split(), b""))
    assert sorted(read_documents(tmp_path)[0]) == sorted(documents)


def test_settings_beside_a_manual_are_as_written(tmp_path):
    write(tmp_path, {"a.md": b"A", "b.md": b"B", "config.json": PACKAGE.encode()})
    assert read_documents(tmp_path)[0] == ["A", "B", PACKAGE]


def test_a_dataset_of_code_keeps_its_splits(tmp_path):
    write(tmp_path, {"train/a.py": b"a", "test/b.py": b"b", "README.md": b"About it."})
    assert by_split(tmp_path)[0] == {"train": ["a"], "test": ["b"]}


def test_what_a_saved_page_brought_along_is_skipped(tmp_path):
    write(tmp_path, {"a.html": b"<p>One.", "a_files/b.js": b"x()", "a_files/c.css": b"p {}"})
    assert read_documents(tmp_path)[0] == ["One."]


def decoded(built):
    dataset = DatasetReader(built.folder)
    return [dataset.tokenizer.decode(row[row > text.UNK].tolist()) for row in built.rows()]


@pytest.mark.parametrize(
    ("options", "code", "prose"),
    [
        ({"objective": "causal"}, PROGRAM, "Two\n  lines."),
        ({}, PROGRAM, "Two   lines."),
        ({"dedup": "near", "max_line_repeats": 5}, PROGRAM, "Two   lines."),
        ({"substitute_newline": " "}, PROGRAM.strip().replace("\n", " "), "Two   lines."),
    ],
    ids=["causal", "masked", "curated", "chosen"],
)
def test_newlines_and_indentation_reach_the_rows(build, tmp_path, options, code, prose):
    write(tmp_path / "in", {"a.py": PROGRAM.encode(), "b.txt": b"Two\n  lines.\n"})
    built = build(
        tmp_path / "in", tokenizer=None, packing="document", max_encoder_length=256, **options
    )
    assert sorted(decoded(built)) == sorted([code, prose])


@pytest.mark.parametrize("objective", ["mlm", "causal"])
def test_a_tokenizer_that_cannot_spell_a_newline_gets_spaces(build, tmp_path, objective, caplog):
    built = build(write(tmp_path / "in", {"a.md": b"the water\nthe boat\n"}), objective=objective)
    assert decoded(built) == ["the water the boat"] and not caplog.records
