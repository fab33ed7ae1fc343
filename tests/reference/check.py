"""Runs a scenario's builds, and holds each to the reference model."""

import contextlib
import dataclasses
import functools
import re
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

import prep
from tests.reference import jobs, model
from tests.reference.user_steps import UserStep
from tests.reference.world import Export, Refused, Undecided, all_fields
from tests.releases.pins import STORED_MODEL
from tests.support.builds import InlineRunner
from tests.support.exports import rows_by_split
from tests.support.files import jsonl, write

_SMALL_UNIT_BYTES = 6000
_COMPARED_FIELDS = ("score", "stars", "signature")


class Mismatch(AssertionError):
    pass


def check(scenario):
    """Raises `Mismatch`. Returns how many builds were equal to the model, refused, and so on."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(contextlib.chdir(_saved(scenario.world, folder)))
        if scenario.workers is None:
            stack.enter_context(mock.patch("prep.inputs.units.MIN_UNIT_BYTES", _SMALL_UNIT_BYTES))
            stack.enter_context(
                mock.patch(
                    "prep.engine.job.runner_choice.LocalRunner", lambda budget: InlineRunner()
                )
            )
        return _check_all(scenario)


def _saved(world, folder):
    """Writes the files that differ from the folder's, so that a cache still knows the others."""
    files = {
        path: "\n\n".join(records).encode() if path.endswith(".txt") else jsonl(records)
        for path, records in world.files.items()
    }
    files[jobs.BENCHMARK] = jsonl({"question": item} for item in world.benchmark)
    files[jobs.BLOCKLIST] = world.blocked_domain.encode()
    saved = {path: (folder / path).read_bytes() for path in files if (folder / path).exists()}
    return write(folder, {path: data for path, data in files.items() if data != saved.get(path)})


def _check_all(scenario):
    outcomes, world = Counter(), scenario.world
    if export := scenario.export:
        outcome, documents = _check_build(world, export, scenario.workers)
        outcomes[outcome] += 1
        if not documents:
            return outcomes
        world.exports[export["out"]] = Export(documents, model.fractions_of(export))
    built = None
    for number, job in enumerate(scenario.jobs):
        if number in scenario.changes:
            world = dataclasses.replace(world, **scenario.changes[number])
            _saved(world, Path.cwd())
        outcome, documents = _check_build(world, job | {"out": f"out{number}"}, scenario.workers)
        outcomes[outcome] += 1
        if documents and built:
            outcomes[_check_key(job | {"out": built}, documents, scenario.workers)] += 1
        built = f"out{number}" if documents else built
    return outcomes


def _build(job, workers):
    tokenizer = {"tokenizer": STORED_MODEL, "max_unknown": 1} if job["format"] == "text" else {}
    code_of = functools.cache(UserStep.for_product)

    def with_code(options):
        if not isinstance(options.get("steps"), list):
            return options
        steps = [code_of(step) if isinstance(step, UserStep) else step for step in options["steps"]]
        return options | {"steps": steps}

    job = with_code(job) | {"inputs": list(map(with_code, job["inputs"]))}
    prep.build(prep.Config(workers=workers, **tokenizer, **job))


def _check_build(world, job, workers):
    try:
        documents = model.result(world, job)
    except Undecided:
        return "undecided", None
    except Refused as refusal:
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
        fields = all_fields(document)
        expected = {"text": document.text} | {name: fields.get(name) for name in _COMPARED_FIELDS}
        if document.export and not document.is_masked:
            expected["id"] = fields["id"]
        if any(row.get(name) != value for name, value in expected.items()):
            raise Mismatch(f"The row {row} should have {expected}: {job}")
        document.id = row["id"]


def _described(counts):
    return [(split, text[:30], count) for (split, text), count in counts.most_common(3)]
