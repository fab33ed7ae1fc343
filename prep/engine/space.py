"""Where scratch files go, and whether there is room."""

import contextlib
import hashlib
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Sequence

from prep import display, storage
from prep.engine import shuffle
from prep.engine.job import Job
from prep.errors import DataError, UsageError
from prep.records import names, row_layout
from prep.sources import file_names, formats
from prep.sources.files import File
from prep.sources.formats.base import TextFormat

# As measured on English prose.
_BYTES_PER_TOKEN = 3.6
_COMPRESSION_RATIO = 2.5
_FILL = 0.97
_SURE_TO_OVERFLOW = 3  # Plain text is refused when the estimate is this many times the free space.
_FINGERPRINT = re.compile("[0-9a-f]{24}")

log = logging.getLogger("prep")


def scratch_root(out: str, work_dir: str | None, uses_beam: bool) -> str:
    """The same for each build into `out`, so that a rerun finds it. Hidden, so never an input."""
    is_in_bucket = uses_beam and storage.is_remote(out)  # Its workers have no disk in common.
    if work_dir is None and (is_in_bucket or not storage.is_remote(out)):
        return f"{out}/.prep-work"
    base = _private_temporary_folder() if work_dir is None else storage.absolute(work_dir)
    if "://" in base and not (is_in_bucket and base.startswith("gs://")):
        raise UsageError(
            f"--work_dir {base}: scratch files stay on local disk, unless Beam builds to a bucket."
        )
    return f"{base}/.prep-work-{hashlib.sha256(out.encode()).hexdigest()[:12]}"


def remove_scratch(root: str) -> None:
    """Removes the work of every build into this place, and the folder if that leaves it empty."""
    if storage.is_remote(root):
        paths = [entry.path.removeprefix(f"{root}/") for entry in storage.walk(root)]
        found = {path.partition("/")[0] for path in paths}
    else:
        found = set(os.listdir(root)) if os.path.isdir(root) else set()
    for name in filter(_FINGERPRINT.fullmatch, found):
        storage.remove_tree(f"{root}/{name}")
    with contextlib.suppress(OSError):
        os.rmdir(root)


def _private_temporary_folder() -> str:
    folder = f"{tempfile.gettempdir()}/prep-{os.getuid()}"
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.lstat(folder).st_uid != os.getuid():
        raise DataError(f"{folder} belongs to another user. Name a folder with --work_dir.")
    return folder


def _estimated_text_bytes(file: File) -> float:
    named = file_names.format_of(file.name)
    is_text = named is None or isinstance(named, TextFormat)
    ratio = 1 if is_text and file_names.may_divide(file.name) else _COMPRESSION_RATIO
    return file.entry.size * file.weight * ratio


def estimate(job: Job, files: Sequence[File], id_bytes: int) -> tuple[int, int]:
    """Bytes of scratch files and of shards, for English-like text."""
    record_format = job.record_format
    text_bytes = sum(map(_estimated_text_bytes, files))
    tokens = text_bytes / _BYTES_PER_TOKEN * job.spill.copies
    if job.curation.max_tokens and tokens:
        held_out = job.assign.test_fraction + job.assign.validation_fraction
        share = min(1, held_out + job.curation.max_tokens / tokens)
        tokens, text_bytes = share * tokens, share * text_bytes
    records = tokens / (_FILL * row_layout.capacity(record_format.length))
    payloads = record_format.payload_bytes(tokens, text_bytes, id_bytes)
    scratch = round(shuffle.HEADER_BYTES * records + payloads)
    return scratch, record_format.estimated_bytes(records, tokens, text_bytes)


def check(job: Job, files: Sequence[File], id_bytes: int, out: str) -> None:
    """Says what the build will need. It warns if that may not fit, and refuses if it cannot.

    Args:
      job: The build.
      files: Its input.
      id_bytes: The size of an id.
      out: The dataset's folder.
    """
    work = job.work
    scratch, shards = estimate(job, files, id_bytes)
    log.info(
        "Expecting about %s of scratch files in %s, and %s of records.",
        display.size(scratch),
        display.printable(os.path.dirname(work)),
        display.size(shards),
    )
    if storage.is_remote(work):
        return
    os.makedirs(work, exist_ok=True)
    needs = {work: scratch - sum(entry.size for entry in storage.listing(work))}
    if not storage.is_remote(out):
        staged = sum(entry.size for entry in storage.listing(f"{out}/{names.STAGING}"))
        disk = work if os.stat(out).st_dev == os.stat(work).st_dev else out
        needs[disk] = needs.get(disk, 0) + shards - staged
    is_plain_text = all(file_names.format_of(file.name) is formats.PLAIN_TEXT for file in files)
    for folder, need in needs.items():
        free = shutil.disk_usage(folder).free
        message = (
            f"{folder} has {display.size(free)} free, and this build needs about "
            f"{display.size(need)} there. Free some space, or move --work_dir or --out."
        )
        if is_plain_text and not job.curation.steps and need > _SURE_TO_OVERFLOW * free:
            raise DataError(message)
        if need > free:
            log.warning(message)
