"""`input_format` as a function of the user's."""

import contextlib
import datetime
import gzip
import os
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import prep
from prep.engine.forecast import dry_run
from tests.runners.test_dask import Scheduler
from tests.support.builds import run
from tests.support.exports import rows_by_split
from tests.support.files import COMPRESSORS, tar, write, zipped
from tests.support.reading import by_split, read_documents

LINES = """
import os
def read(file):
    for line in file:
        yield {"text": line.decode().strip() + SUFFIX, "process": os.getpid()}
SUFFIX = ""
"""


def lines(file):
    for line in file:
        yield line.decode().strip()


def sheet(file):
    with zipfile.ZipFile(file) as archive:
        yield f"{file.name}: {archive.read('sheet').decode()}"


def export(inputs, out, **options):
    """Builds, and returns the records."""
    defaults = {"format": "documents", "file_format": "jsonl", "test_fraction": 0, "workers": 1}
    if "scheduler" in options:
        del defaults["workers"]
    prep.build(prep.Config(inputs=inputs, out=out, **defaults | options))
    return exported(out)


def exported(out):
    return sorted(rows_by_split(out)["train"], key=lambda record: record["text"])


def texts(records):
    return [record["text"] for record in records]


def test_it_gets_each_file_whole_and_unpacked(tmp_path):
    book = zipped({"sheet": b"cells"})
    members = {"in/c.xlsx": book, "in/README.md": b"No.", "in/.hidden": b"No.", "in/empty": b""}
    files = {"a.xlsx": book, "b/b.own": book, "README.md": b"No.", "~$a.xlsx": b"No."}
    files |= {"z.zip": zipped(members), "t.tar.gz": gzip.compress(tar(members))}
    files |= {f"{name}.docx.{name}": compress(book) for name, compress in COMPRESSORS.items()}
    found, counts = read_documents(write(tmp_path, files), input_format=sheet)
    names = ["a.xlsx", "b/b.own", "z.zip/in/c.xlsx", "t.tar.gz/in/c.xlsx"]
    names += [f"{name}.docx" for name in COMPRESSORS]
    assert sorted(found) == sorted(f"{name}: cells" for name in names)
    assert not counts.dropped and not counts.hints
    assert read_documents(f"{tmp_path}/*.xlsx", input_format=sheet)[0] == ["a.xlsx: cells"]


@pytest.mark.parametrize("inputs", ["", "*"])
@pytest.mark.parametrize("suffix", ["pkl", "own"])
def test_names_give_splits(tmp_path, inputs, suffix):
    write(tmp_path, {f"train.{suffix}": b"A", f"test.{suffix}": b"B"})
    assert by_split(tmp_path / inputs, input_format=lines)[0] == {"train": ["A"], "test": ["B"]}


def test_a_bucket_and_the_hub(bucket, hub):
    bucket.put("in/a.bin", b"A")
    hub.add("me/set", {"README.md": b"No.", "train.pkl": b"B", "load.py": b"No."})
    found, _ = read_documents(["gs://bucket/in", "hf://datasets/me/set"], input_format=lines)
    assert sorted(found) == ["A", "B"]


def test_it_can_seek_in_a_file_that_is_too_large_for_memory(tmp_path):
    def ends(file):
        file.seek(-3, os.SEEK_END)
        last = file.read()
        file.seek(0)
        return [(file.read(5) + last).decode()]

    write(tmp_path, {"a.gz": gzip.compress(b"First" + bytes(20 << 20) + b"End")})
    assert read_documents(tmp_path, input_format=ends)[0] == ["FirstEnd"]


def test_an_exception_is_damage(tmp_path):
    write(tmp_path, {"a.own": b"One\nTwo\nThree\n\xff\nLost", "b.own": b"Four"})
    message = r"a\.own: at record 4, the input_format lines raised Unicode.*format\.py, line \d+"
    with pytest.raises(prep.DataError, match=message):
        read_documents(tmp_path, input_format=lines)
    found, counts = read_documents(tmp_path, input_format=lines, on_error="skip")
    assert found == ["One", "Two", "Three", "Four"]
    assert counts.dropped == {"damaged file (the rest of it)": 1}


def test_damage_is_reported_though_the_function_catches_it(tmp_path):
    def careless(file):
        with contextlib.suppress(Exception):
            file.read()
        yield "Text."

    write(tmp_path, {"a.gz": gzip.compress(random.Random(0).randbytes(1 << 20))[:-99]})
    with pytest.raises(prep.DataError, match=r"a\.gz: .*(cut|damaged)"):
        read_documents(tmp_path, input_format=careless)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda file: ["A", 3], "at record 2, .* yielded int"),
        (lambda file: {"text": "A"}, "returned dict"),
        (lambda file: None, "returned NoneType"),
        (lambda file: [{"text": object()}], "gave object in the field 'text'"),
        (lambda file: __import__("absent"), "raised ModuleNotFoundError"),
        (lambda file: os._exit(3), "crashed, with status 3"),
    ],
)
def test_a_fault_of_the_function_is_never_skipped(tmp_path, function, message):
    with pytest.raises(prep.PrepError, match=rf"a\.own: .*{message}"):
        read_documents(write(tmp_path, {"a.own": b"A"}), input_format=function, on_error="skip")


def test_no_records_at_all(build, tmp_path):
    with pytest.raises(prep.DataError, match="input_format gave no records"):
        build(write(tmp_path / "in", {"a.own": b"A"}), input_format=lambda file: [])


def test_fields_are_plain_and_can_be_chosen(inline, tmp_path):
    def rows(file):
        row = {"day": np.datetime64("2020-01-02", "ns"), "pair": (np.float32(0.5), np.float64(1))}
        for number in np.arange(3):
            row.update(body=np.str_(f"Row {number}"), stars=number, key=f"k{number}")
            yield row

    options = {"text_field": "body", "id_field": "key", "where": "stars >= 2"}
    folder = write(tmp_path / "in", {"a.own": b"A"})
    (record,) = export(folder, tmp_path / "out", input_format=rows, **options)
    assert (record["text"], record["stars"], record["pair"]) == ("Row 2", 2, [0.5, 1])
    assert datetime.datetime.fromisoformat(record["day"]).year == 2020


def test_one_source_and_an_excluded_input_can_have_their_own(inline, tmp_path):
    item = " ".join(f"word{number}" for number in range(40))
    write(tmp_path, {"a.pkl": f"Kept\n{item}".encode(), "b.txt": b"B\nb", "c.pkl": item.encode()})
    source, excluded = (prep.Source(tmp_path / f"{name}.pkl", input_format=lines) for name in "ac")
    found = export([source, tmp_path / "b.txt"], tmp_path / "out", exclude=[excluded])
    assert texts(found) == ["B\nb", "Kept"]


@pytest.mark.parametrize("is_named", [True, False])
def test_an_edit_reuses_no_work(inline, project, tmp_path, is_named):
    def build(suffix, out, **options):
        project(mine=LINES.replace('""', repr(suffix)))
        project.forget()
        function = "mine:read" if is_named else __import__("mine").read
        return texts(export(folder, tmp_path / out, input_format=function, **options))

    folder, cache = write(tmp_path / "in", {"a.own": b"A"}), {"cache_dir": tmp_path / "cache"}
    assert build("1", "out") == build("1", "out") == ["A1"]
    assert prep.Manifest.read(tmp_path / "out").settings["input_format"].endswith("read")
    with pytest.raises(prep.UsageError, match="holds another dataset"):
        build("2", "out")
    assert [build(suffix, suffix, **cache) for suffix in "12"] == [["A1"], ["A2"]]
    inline.ran.clear()
    assert build("1", "again", **cache) == ["A1"]
    assert not any(task.startswith("read-") for task in inline.ran)


@pytest.mark.parametrize("reads_all_first", [False, True])
def test_samples_stand_for_the_whole(tmp_path, model, reads_all_first):
    def function(file):
        return list(lines(file)) if reads_all_first else lines(file)

    line = b"The cat sat on the mat. " * 40 + b"\n"
    folder = write(tmp_path / "in", {f"{name}.own": line * 4000 for name in "abc"})
    config = prep.Config(
        inputs=folder, input_format=function, format="documents", out=tmp_path / "o"
    )
    assert dry_run.estimate_build(config).counts.documents == pytest.approx(12_000, rel=0.2)
    options = {"input_format": function, "tokenizer": model, "max_documents": 500, "workers": 1}
    (row,) = prep.stats(prep.Config(inputs=folder, **options))
    assert row["sampled"]
    assert row["estimated_tokens"] == pytest.approx(row["tokens"] * 12_000 / 500, rel=0.2)


@pytest.mark.slow
def test_the_launcher_never_runs_it(project, tmp_path):
    """Even for one large file, which the launcher reads for all of the workers."""
    project(mine=LINES)
    folder = write(tmp_path / "in", {"a.own": (b"word " * 2000 + b"\n") * 200})
    records = export(folder, tmp_path / "out", input_format="mine:read", workers=2)
    assert len(records) == 200 and os.getpid() not in {record["process"] for record in records}


@pytest.mark.slow
def test_from_the_command_line(project, tmp_path):
    project(mine=LINES)
    write(
        Path(), {"a.own": b"A\nB", "job.yaml": b"inputs: [{path: a.own, input_format: mine:read}]"}
    )
    flags = ["--format", "documents", "--file_format", "jsonl", "--test_fraction", 0]
    run("build", "a.own", "--input_format", "mine:read", "--out", "flag", *flags)
    run("build", "--config", "job.yaml", "--out", "yaml", *flags)
    assert texts(exported("flag")) == texts(exported("yaml")) == ["A", "B"]


@pytest.mark.slow
def test_a_closure_on_dask(tmp_path):
    folder = write(tmp_path / "in", {"a.own": b"A"})
    (tmp_path / "elsewhere").mkdir()
    with contextlib.closing(Scheduler(tmp_path / "elsewhere")) as scheduler:
        scheduler.add_worker("--no-nanny")
        options = {"scheduler": scheduler.address, "cache_dir": tmp_path / "cache"}
        for suffix in "12":

            def function(file, suffix=suffix):
                return [line + suffix for line in lines(file)]

            found = export(folder, tmp_path / suffix, input_format=function, **options)
            assert texts(found) == [f"A{suffix}"]
            assert not list((tmp_path / suffix).glob(".prep*"))


def test_an_error_that_is_skipped_gives_a_warning(export, saved, caplog):
    def parse(file):
        yield file.read().decode()
        raise AttributeError

    export(saved(["A text."]), input_format=parse, on_error="skip")
    assert "or to an error in your input_format" in caplog.text
