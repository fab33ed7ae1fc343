"""The file formats. Each is a module of its name here, and a line in `names.FILE_FORMATS`."""

import importlib

from prep.outputs.base import Output


def named(file_format: str) -> Output:
    """Only now is its library imported."""
    return importlib.import_module(f"{__name__}.{file_format}").OUTPUT
