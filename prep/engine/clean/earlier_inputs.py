"""The pass that reads the inputs of `dedup_against`, and stores their keys and sketches.

Each export, and each other input, is planned by itself. So its tasks are the same whatever else is
named, and a cache serves them month after month.
"""

import dataclasses
import functools
import itertools
import json
import os
from collections.abc import Iterator, Sequence

import numpy as np

from prep.corpus import editing, hashing
from prep.corpus.batches import Batch
from prep.corpus.funnel import Funnel
from prep.corpus.normalise import NormaliseSettings, normalise
from prep.corpus.store import record_files, tables
from prep.corpus.store.record_files import RecordWriter
from prep.corpus.store.tables import PassResult, TableRun
from prep.counts import Counts
from prep.engine.clean import reading, side_inputs, storing
from prep.engine.clean.recipe import Recipe
from prep.engine.clean.stored import CorpusUnit
from prep.errors import DataError
from prep.inputs import units
from prep.inputs.files import File
from prep.inputs.find.discovery import InputFiles
from prep.inputs.read.read_state import ReadSettings
from prep.runners.keys import hash_key
from prep.runners.passes import Passes
from prep.serialise import from_plain, to_plain
from prep.steps.dedup import bands, clusters, earlier, exact, shingles, sketches
from prep.steps.dedup.dedup import Dedup
from prep.steps.pii.personal_data import PersonalData

_OPTION = "dedup_against"
_MAX_PLACE_CHARACTERS = 1000


def with_earlier_data(
    recipe: Recipe, step_name: str, inputs: InputFiles, contents: Sequence[int], passes: Passes
) -> Recipe:
    """Stores the earlier data of one step. Returns the recipe with its tables in that step.

    `contents` has a digest of each file's content. It may be empty if no work is kept.
    """
    read = ReadSettings(
        memory=recipe.read.memory, spool_folder=recipe.read.spool_folder, keeps_fields=True
    )
    reader = Recipe(read, random_seed=0)
    contents = contents or [0] * len(inputs.files)

    @functools.cache
    def store(step: Dedup) -> Dedup:
        keys: list[TableRun] = []
        fine_keys: list[TableRun] = []
        counts, options = Counts(), dataclasses.replace(step, dedup_against=())
        counts += inputs.counts
        for group in _groups(inputs.files):
            files = inputs.files[group]
            planned = _plan(reader, files, contents[group])
            table, notes = passes.over_units(
                "earlier-data", f"Reading {_OPTION}", _store_unit, planned, reader, options
            )
            for note in notes:
                counts += from_plain(Counts, note["counts"])
            side_inputs.refuse_unread_files(_OPTION, counts)
            keys += table
            fine_keys += passes.further_table("fine-keys", notes)
        if not keys:
            raise DataError(f"{_OPTION}: no text was found. Check its inputs, or leave it out.")
        saved = earlier.save(earlier.EarlierData(keys, fine_keys), passes.workspace.folder)
        return dataclasses.replace(step, earlier_tables=saved)

    return recipe.map_steps(store, only=step_name)


def _groups(files: Sequence[File]) -> Iterator[slice]:
    """Yields the places of the files of each export, and of each other input."""

    def group_of(file: File) -> str:
        return os.path.dirname(file.entry.path) if file.holds_our_documents else file.input_name

    start = 0
    for _, group in itertools.groupby(map(group_of, files)):
        end = start + sum(1 for _ in group)
        yield slice(start, end)
        start = end


def _plan(reader: Recipe, files: Sequence[File], contents: Sequence[int]) -> list[CorpusUnit]:
    planned = []
    for unit in units.plan_units(files):
        its_contents = contents[unit.first_file : unit.first_file + len(unit.files)]
        names = list(map(_file_name, unit.files))
        key = hash_key(storing.part_keys(reader, unit, its_contents), names)
        planned.append(CorpusUnit(unit, key))
    return planned


def _file_name(file: File) -> str:
    """Returns a name for a file that, unlike its `name`, does not depend on the other inputs."""
    is_named_itself = file.asked_for and os.path.basename(file.input_name) == file.inner_path
    return file.inner_path if is_named_itself else f"{file.source}/{file.inner_path}"


def _store_unit(stem: str, unit: CorpusUnit, reader: Recipe, step: Dedup) -> PassResult:
    keys, fine_keys = tables.TableWriter(stem), tables.TableWriter(f"{stem}-fine")
    funnel = Funnel()
    with side_inputs.blamed_on(_OPTION), record_files.writing(stem) as records:
        for work_item in reading.read_work_items(reader, unit.unit.parts, funnel):
            for batch in reading.cleaned_batches(reader, work_item, funnel):
                compared = _masked(batch, reader) if step.follows_pii else batch
                _store_batch(compared, step, records, keys, fine_keys)
    notes = {"counts": to_plain(funnel.counts), "files": records.files}
    return keys.finish(), notes | {"tables": {"fine-keys": fine_keys.finish()}}


def _masked(batch: Batch, reader: Recipe) -> Batch:
    """Returns a batch as `pii: mask` leaves it, but with the ids that its export has."""
    changes = PersonalData("mask")(batch)
    masked = editing.apply(PersonalData.name(), changes, batch, reader.read.spool_folder).after
    return masked.with_columns(export_ids=batch.export_ids)


def _store_batch(
    batch: Batch,
    step: Dedup,
    records: RecordWriter,
    keys: tables.TableWriter,
    fine_keys: tables.TableWriter,
) -> None:
    names = _names(batch)
    if step.dedup == "near":
        batch = normalise(batch, NormaliseSettings())
        hashed = shingles.hash_shingles(batch.texts.strings)
        minhashes, found = bands.minhashes(batch, hashed), sketches.sketch_documents(batch, hashed)
        members = {keys: bands.usual_keys(batch, minhashes), fine_keys: bands.fine_keys(minhashes)}
    else:
        found = [sketches.Sketch()] * len(batch)
        hashes = exact.hashes(batch, step.substitute_newline)
        members = {keys: bands.Keys(hashes, np.arange(len(batch)))}
    named = (sketch._replace(name=name.encode()) for sketch, name in zip(found, names, strict=True))
    addresses = np.array(records.add(map(sketches.encode, named)), np.uint64)
    nodes = hashing.hash_lines(names) & clusters.SERIAL_MASK
    for writer, (its_keys, places) in members.items():
        files = np.full_like(its_keys, records.file_number)
        writer.add(its_keys, nodes[places], files, addresses[places])


def _names(batch: Batch) -> list[str]:
    """Returns, as JSON, each document's id if it is from an export, and its place."""
    ids = batch.export_ids.values if batch.is_from_export else [None] * len(batch)
    files = batch.origins.map(lambda origin: _file_name(origin.file)).values
    places = (
        document._replace(file=file).place(None if document.first_byte else 0)
        for document, file in zip(batch.document_ids(), files, strict=True)
    )
    return [
        json.dumps([export_id, place[:_MAX_PLACE_CHARACTERS]])
        for export_id, place in zip(ids, places, strict=True)
    ]
