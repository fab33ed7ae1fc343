"""Decides whether a build may write to its folder, and whether its dataset is there already."""

import logging

from prep import storage
from prep.config import Config
from prep.config.settings import output_path, record_format_of
from prep.dataset.manifest import Manifest, read_manifest_file
from prep.dataset.reader import DatasetReader
from prep.dataset.writer import DatasetWriter
from prep.engine.job.plan import Plan
from prep.engine.job.provenance import Provenance, guess_provenance
from prep.errors import UsageError
from prep.formats.names import SENTENCEPIECE
from prep.runners.task import Runner

log = logging.getLogger("prep")


def resolve(config: Config) -> str:
    """Returns the absolute path of `out`. Raises `UsageError` if no dataset can go there."""
    out = storage.absolute(output_path(config))
    DatasetWriter.require_folder(out)
    return out


def holds_finished_dataset(writer: DatasetWriter, plan: Plan) -> bool:
    """Returns whether the folder has a finished dataset that the build may not replace."""
    return writer.was_finished and not plan.config.overwrite


def check_before_reading(writer: DatasetWriter, plan: Plan, runner: Runner) -> None:
    """Refuses a folder that is in the way, as far as that shows without reading a large input."""
    if holds_finished_dataset(writer, plan):
        existing = read_manifest_file(writer.folder)
        _require_same_dataset(writer.folder, existing, guess_provenance(plan, existing, runner))
    writer.require_room(*_vocabulary_file(plan))


def find_up_to_date(writer: DatasetWriter, plan: Plan, provenance: Provenance) -> Manifest | None:
    """Returns the manifest of the folder's dataset if it is the one to be built, or else None.

    It reads every file of that dataset, to check it.

    Raises:
      UsageError: Another dataset is there.
      DataError: This dataset is there, but is damaged.
    """
    if not holds_finished_dataset(writer, plan):
        return None
    _require_same_dataset(writer.folder, read_manifest_file(writer.folder), provenance)
    if not writer.holds_dataset:  # It has lost its `dataset_info.json`.
        return None
    dataset = DatasetReader(writer.folder)
    dataset.require_complete(deep=True)
    log.info("%s is up to date.", writer.folder)
    return dataset.manifest


def begin_writing(writer: DatasetWriter, plan: Plan) -> None:
    """Marks the folder as being written. Refuses it if files of the user's are in the way."""
    writer.begin(*_vocabulary_file(plan))


def _require_same_dataset(folder: str, existing: Manifest, provenance: Provenance) -> None:
    differences = "; ".join(provenance.differences(existing))
    if differences:
        raise UsageError(
            f"{folder} holds another dataset: {differences}. "
            "Use another folder, or set --overwrite to replace it."
        )


def _vocabulary_file(plan: Plan) -> tuple[str | None, bytes | None]:
    """Returns the name of the dataset's vocabulary file, if any, and its bytes, if known."""
    if plan.tokenizer:
        return plan.tokenizer.model.file_name, plan.tokenizer.model.data
    if record_format_of(plan.config).holds_documents:
        return None, None
    return SENTENCEPIECE, None
