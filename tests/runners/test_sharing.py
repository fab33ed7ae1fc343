"""One file that cannot be divided is shared among the workers, and gives the same bytes."""

import gzip
import os
import random

import pytest

import prep
from prep.inputs.read.work_items import WorkItem
from prep.runners.local import LocalRunner
from prep.runners.resources import WorkerLimits
from prep.runners.task import Task
from tests.support import crawls, text
from tests.support.builds import digests, run
from tests.support.files import delimited, jsonl, tar

DOCUMENTS = text.documents(1500, sentences=(8, 20))
LONG = " ".join(DOCUMENTS * 2)
ROWS = [{"text": document} for document in DOCUMENTS]


def files():
    pages = (crawls.record(f"<p>{document}" * 10) for document in DOCUMENTS[:120])
    members = {f"lang=en/{n}.txt": document.encode() for n, document in enumerate(DOCUMENTS)}
    return {
        "a.jsonl.gz": gzip.compress(jsonl([*ROWS, {"text": LONG}, {"text": ""}]) + b"{\n"),
        "a.txt.gz": gzip.compress("\n\n".join([*DOCUMENTS, LONG, "The end."]).encode()),
        "a.csv": delimited(ROWS),
        "a.warc": b"".join(pages)[:-30],
        "a.tar": tar(members),
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{"format": "tokens", "min_words": 150}, {"format": "text", "dedup": "exact"}],
    ids=["plain", "stored"],
)
def test_the_bytes_are_those_of_one_worker(tmp_path, model, monkeypatch, options):
    monkeypatch.setattr("prep.runners.local._MIN_SHARED_BYTES", 1)
    monkeypatch.setattr("prep.runners.local._TOLERATED_EXCESS", 0)
    monkeypatch.setattr("prep.runners.local._MIN_SHARED_PART", 0)
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 1 << 20)
    paths = []
    for name, data in files().items():
        (tmp_path / name).write_bytes(data)
        paths.append(tmp_path / name)
    options = options | {"inputs": paths, "tokenizer": model, "on_error": "skip", "max_unknown": 1}
    prep.build(prep.Config(out=tmp_path / "shared", workers=2, **options))
    monkeypatch.setattr("prep.runners.local._MIN_SHARED_BYTES", 1 << 60)
    prep.build(prep.Config(out=tmp_path / "alone", workers=2, **options))
    assert digests(tmp_path / "shared") == digests(tmp_path / "alone")


def _processes(helpers):
    loads = [WorkItem([], is_portable) for is_portable in (True, False, True)]
    return {"own": os.getpid(), "helpers": list(helpers(_process, loads))}


def _process(load):
    return [os.getpid()]


@pytest.mark.parametrize(("sizes", "shared"), [([9, 1], 2), ([5, 5], 0), ([9, 1, 1], 1)])
def test_only_a_task_that_would_end_long_after_the_others_is_shared(tmp_path, sizes, shared):
    tasks = [
        Task(f"{tmp_path}/{number}", _processes, (), size << 20, takes_helpers=True)
        for number, size in enumerate(sizes)
    ]
    runner = LocalRunner(WorkerLimits(2, None))
    try:
        results = [result for _, result in runner.run(tasks) if result["own"] == os.getpid()]
    finally:
        runner.close()
    assert len(results) == shared
    for result in results:
        assert [process == os.getpid() for process in result["helpers"]] == [False, True, False]


@pytest.mark.slow
def test_the_first_fault_is_named_and_a_crash_is_survived(tmp_path, model):
    lines = jsonl({"text": random.Random(n).randbytes(900).hex()} for n in range(1500))
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines + b"{\n" + lines[:300_000])[:-9])
    (tmp_path / "b.txt.gz").write_bytes(gzip.compress(lines[:-1].replace(b"\n", b" ")))
    (tmp_path / "mine.py").write_text("import ctypes\ndef crash(text): ctypes.string_at(0)")
    flags = ["--tokenizer", model, "--out", "out", "--workers", 2, "--max_unknown", 1]
    assert "line 1501" in run("build", "a.jsonl.gz", *flags, status=1, cwd=tmp_path).stderr
    flags += ["--transform", "mine:crash", "--input_format", "text"]
    assert "SIGSEGV" in run("build", "b.txt.gz", *flags, status=1, cwd=tmp_path).stderr
