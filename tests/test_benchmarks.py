"""The benchmarks import, and the matrix's rows and inputs are valid. Nothing is timed."""

import importlib
import json
import pkgutil

import pytest

import benchmarks
import prep
from benchmarks import corpora
from benchmarks.inputs import START_UP, Inputs
from benchmarks.matrix import interfaces, report
from benchmarks.matrix.measuring import Case, Figures, job_for
from benchmarks.matrix.rows import ROWS, SP, Row
from benchmarks.writers import WRITERS
from tests.support.reading import read_documents

TEXT = corpora.START_UP_TEXT


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    corpus = tmp_path_factory.mktemp("corpus")
    files = {"english/a.txt": TEXT, "multilingual/a.jsonl": json.dumps({"text": TEXT})}
    for name, content in files.items():
        (corpus / name).parent.mkdir()
        (corpus / name).write_text(content)
    return Inputs(corpus, tmp_path_factory.mktemp("inputs"))


def test_every_benchmark_imports():
    names = [module.name for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks.")]
    assert "benchmarks.matrix.__main__" in names
    for name in names:
        importlib.import_module(name)


def test_every_row_is_a_valid_job(inputs):
    assert len({row.name for row in ROWS}) == len(ROWS)
    for row in ROWS:
        assert row.interface in interfaces.COMMANDS | interfaces.LOADERS
        job = job_for(Case(row, START_UP, 1), inputs, "gpt2.model")
        options = dict(job.options)
        configs = [options.pop("config")] if "config" in options else []
        prep.Config.read(*configs, inputs=job.files, out="out", **options)


@pytest.mark.parametrize("input_format", WRITERS)
def test_every_input_format_holds_the_text(inputs, input_format):
    (text,), _ = read_documents(inputs.files(START_UP, 1, input_format))
    assert text.removeprefix("Title").split() == TEXT.split()


def test_varied_copies_differ_but_keep_their_lengths():
    texts = [TEXT, TEXT.upper()]
    original, *copies = corpora.varied_copies(texts, 3)
    assert original == texts
    assert len({tuple(copy) for copy in (original, *copies)}) == 3
    assert [list(map(len, copy)) for copy in copies] == [list(map(len, texts))] * 2


def test_results_come_worst_first_with_their_targets():
    def result(name, *costs):
        case = Case(Row(name, targets={SP: 0.5}), corpora.ENGLISH, 1)
        return report.Result(case, [Figures(1, 1, sp, 1, 1, 1, None) for sp in costs])

    _, first, second = report.table([result("quick", 0.1, 0.4, 9), result("slow", 0.6)]).split("\n")
    assert first.startswith("slow") and first.endswith("0.5 SP: MISSED")
    assert second.startswith("quick") and second.endswith("0.5 SP: met")
