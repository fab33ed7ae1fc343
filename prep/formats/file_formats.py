"""Finds a file format by name. Each has a module here, and a line in `names.FILE_FORMATS`."""

import importlib

from prep.formats.base import ShardFormat


def named(file_format: str) -> ShardFormat:
    """Returns the format of a name such as 'parquet'. Only now is its library imported."""
    return importlib.import_module(f"{__package__}.{file_format}").SHARD_FORMAT
