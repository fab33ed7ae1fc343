"""Runs a scenario's builds, and holds each to the reference model."""

import contextlib
import re
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import prep
from tests.reference import jobs, model
from tests.releases.pins import STORED_MODEL
from tests.support.builds import InlineRunner
from tests.support.exports import rows_by_split
from tests.support.files import jsonl, write

_SMALL_UNIT_BYTES = 6000


class Mismatch(AssertionError):
    pass


def check(scenario):
    """Raises `Mismatch`. Returns how many builds were equal to the model, refused, and so on."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(contextlib.chdir(_saved(scenario.world, folder)))
        if scenario.workers is None:
            stack.enter_context(mock.patch("prep.sources.units.MIN_UNIT_BYTES", _SMALL_UNIT_BYTES))
            stack.enter_context(
                mock.patch("prep.engine.runner_choice.LocalRunner", lambda budget: InlineRunner())
            )
        return _check_all(scenario)


def _saved(world, folder):
    files = {
        path: "\n\n".join(records).encode() if path.endswith(".txt") else jsonl(records)
        for path, records in world.files.items()
    }
    files[jobs.BENCHMARK] = jsonl({"question": item} for item in world.benchmark)
    return write(folder, files | {jobs.BLOCKLIST: model.BLOCKED_DOMAIN.encode()})


def _check_all(scenario):
    outcomes, world = Counter(), scenario.world
    if export := scenario.export:
        outcome, documents = _check_build(world, export, scenario.workers)
        outcomes[outcome] += 1
        if not documents:
            return outcomes
        world.exports[export["out"]] = model.Export(documents, model.fractions_of(export))
    built = None
    for number, job in enumerate(scenario.jobs):
        outcome, documents = _check_build(world, job | {"out": f"out{number}"}, scenario.workers)
        outcomes[outcome] += 1
        if documents and built:
            outcomes[_check_key(job | {"out": built}, documents, scenario.workers)] += 1
        built = f"out{number}" if documents else built
    return outcomes


def _build(job, workers):
    tokenizer = {"tokenizer": STORED_MODEL, "max_unknown": 1} if job["format"] == "text" else {}
    prep.build(prep.Config(workers=workers, **tokenizer, **job))


def _check_build(world, job, workers):
    try:
        documents = model.result(world, job)
    except model.Undecided:
        return "undecided", None
    except model.Refused as refusal:
        try:
            _build(job, workers)
        except prep.PrepError as error:
            if any(re.search(pattern, str(error)) for pattern in refusal.args):
                return "refused", None
            raise Mismatch(f"Refused with {error!r}, not {refusal!r}: {job}") from error
        raise Mismatch(f"Built, but must be refused with {refusal!r}: {job}") from None
    try:
        _build(job, workers)
    except prep.PrepError as error:
        raise Mismatch(f"Refused with {error!r}: {job}") from error
    _compare(job, documents)
    return "equal", documents


def _check_key(job, documents, workers):
    """Builds into another job's folder. That may pass for up to date only if it is."""
    try:
        _build(job, workers)
    except prep.UsageError as error:
        if "holds another dataset" not in str(error):
            raise
        return "other key"
    _compare(job, documents)
    return "same key"


def _compare(job, documents):
    rows = [(split, row) for split, rows in rows_by_split(job["out"]).items() for row in rows]
    found = Counter((split, row["text"]) for split, row in rows)
    expected = Counter()
    for document in documents:
        expected[document.split, document.text] += document.copies
    if found != expected:
        missing, extra = _described(expected - found), _described(found - expected)
        raise Mismatch(f"Missing {missing}; extra {extra}: {job}")
    if job["format"] == "documents":
        _compare_export(job, rows, sorted(documents, key=lambda document: document.split))


def _compare_export(job, rows, documents):
    """An export has the input's order, each record's fields, and the ids of earlier exports."""
    for (_, row), document in zip(rows, documents, strict=True):
        fields = document.fields or {}
        expected = {"text": document.text, "score": fields.get("score")}
        if document.export and not document.is_masked:
            expected["id"] = fields["id"]
        if any(row.get(name) != value for name, value in expected.items()):
            raise Mismatch(f"The row {row} should have {expected}: {job}")
        document.id = row["id"]


def _described(counts):
    return [(split, text[:30], count) for (split, text), count in counts.most_common(3)]
