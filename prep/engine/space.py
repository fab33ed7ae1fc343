"""Where scratch files go, and whether there is room."""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Sequence

from prep import display, storage
from prep.config import Config
from prep.errors import DataError, UsageError
from prep.records import formats as schema
from prep.sources import kinds
from prep.sources.model import File

_BYTES_PER_TOKEN = 3.6
_COMPRESSION = 2.5
_CERTAIN = 3  # Plain text is refused when the estimate is this many times the free space.

log = logging.getLogger("prep")


def scratch_root(config: Config, out: str) -> str:
    """The same for each build into `out`, so that a rerun finds it. Hidden, so never an input."""
    shared = config.runner == "beam" and storage.is_remote(out)
    if config.work_dir is None and (shared or not storage.is_remote(out)):
        return f"{out}/.prep-work"
    if config.work_dir is None:
        base = f"{tempfile.gettempdir()}/prep-{os.getuid()}"
        os.makedirs(base, 0o700, exist_ok=True)
        if os.lstat(base).st_uid != os.getuid():
            raise DataError(f"{base} belongs to another user. Name a folder with --work_dir.")
    else:
        base = storage.absolute(os.fspath(config.work_dir))
    if "://" in base and not (shared and base.startswith("gs://")):
        raise UsageError(
            f"--work_dir {base}: scratch files stay on local disk, unless Beam builds to a bucket."
        )
    return f"{base}/.prep-work-{hashlib.sha256(out.encode()).hexdigest()[:12]}"


def _is_plain(file: File) -> bool:
    return kinds.may_divide(file.name) and kinds.kind_of(file.name) in ("text", "jsonl", None)


def estimate(config: Config, files: Sequence[File], id_bytes: int) -> tuple[int, int]:
    """Bytes of scratch files and of shards, for English-like text."""
    text = sum(f.entry.size * f.weight * (1 if _is_plain(f) else _COMPRESSION) for f in files)
    tokens = text / _BYTES_PER_TOKEN * (1 if config.format == "text" else config.dupe_factor)
    length = config.max_encoder_length
    records = tokens / (0.97 * (length - 2))
    shards = schema.estimated_bytes(
        config.format, length, config.predictions, records, tokens, text
    )
    return round(12 * records + (text if config.format == "text" else id_bytes * tokens)), shards


def check(
    config: Config, files: Sequence[File], id_bytes: int, work: str, out: str, staged: bool
) -> None:
    """`staged` says that all shards wait in the scratch folder before they go to `out`."""
    scratch, shards = estimate(config, files, id_bytes)
    log.info(
        "Expecting about %s of scratch files in %s, and %s of records.",
        display.size(scratch),
        display.printable(os.path.dirname(work)),
        display.size(shards),
    )
    if storage.is_remote(work):
        return
    os.makedirs(work, exist_ok=True)
    present = sum(entry.size for entry in storage.listing(work))
    needs = {work: scratch + shards * staged - present}
    if not storage.is_remote(out) and os.stat(out).st_dev != os.stat(work).st_dev:
        needs[out] = shards
    for folder, need in needs.items():
        free = shutil.disk_usage(folder).free
        message = (
            f"{folder} has {display.size(free)} free, and this build needs about "
            f"{display.size(need)} there. Free some space, or move --work_dir or --out."
        )
        if need > _CERTAIN * free and all(kinds.kind_of(f.name) == "text" for f in files):
            raise DataError(message)
        if need > free:
            log.warning(message)
