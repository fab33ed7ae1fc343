"""Which differences between input files change a dataset's fingerprint."""

import dataclasses
import shutil

import pytest

import prep
from prep.engine.job import runner_choice
from prep.engine.job.opening import open_job
from prep.engine.job.provenance import fingerprint_inputs
from prep.inputs.files import File
from tests.support import text
from tests.support.files import jsonl, write

NEVER_COVERED = {"entry", "input_name", "rank", "has_given_split"}


@pytest.mark.parametrize("format", ["documents", "tokens"])
def test_every_attribute_of_a_file_is_covered_unless_it_is_exempt(tmp_path, format):
    rows = jsonl([{"text": "Some text."}])
    config = prep.Config(inputs=write(tmp_path, {"a.jsonl": rows, "b.jsonl": rows}), format=format)
    with open_job(config, runner_choice.in_process) as (plan, runner):
        first, second = plan.inputs.files

        def fingerprint(**changes):
            corpus = dataclasses.replace(plan.inputs, files=[first._replace(**changes), second])
            _, provenance = fingerprint_inputs(plan._replace(inputs=corpus), runner, progress=False)
            return provenance.fingerprint

        others = dict.fromkeys(File._fields, "other.jsonl")
        others |= {"entry": second.entry, "listed_checksum": None}
        ignored = {name for name in others if fingerprint(**{name: others[name]}) == fingerprint()}
    assert ignored == NEVER_COVERED | ({"source", "inner_path"} if format == "tokens" else set())


def test_the_same_text_is_up_to_date_however_it_is_named(build, inline, tmp_path):
    folder = write(tmp_path / "in", {"a.txt": text.corpus(30).encode()})
    out = build(folder).folder
    inline.ran.clear()
    moved = shutil.move(folder, tmp_path / "moved")
    for inputs in (moved, moved / "a.txt", prep.Source(moved, name="books")):
        build(inputs, out=out)
    assert not inline.ran
    with pytest.raises(prep.UsageError, match="how they are weighted or read"):
        build(prep.Source(moved, weight=2), out=out)
