"""Resolves the functions that are given as `input_format`, once for a job."""

import atexit
import dataclasses
import functools
import shutil
import tempfile
from collections.abc import Sequence
from typing import Any

from prep import user_code
from prep.config import Config
from prep.config.source import InputFormatOption, Source, is_user_format
from prep.runners.keys import key_of
from prep.user_code import UserCode


def shared(config: Config, scratch_root: str) -> Config:
    """Resolves all of them for workers on other machines. They go with the scratch files."""
    resolve = Resolver(f"{scratch_root}/{key_of('input formats')}")
    return dataclasses.replace(
        config,
        input_format=resolve.input_format(config.input_format),
        inputs=resolve.sources(config.inputs),
        exclude=resolve.sources(config.exclude),
    )


def of_source(source: Source, default: InputFormatOption | None) -> str | UserCode | None:
    """A source's own `input_format`, or else the job's. Both are resolved."""
    input_format = source.input_format or default
    assert not callable(input_format)
    return input_format


class Resolver:
    """Puts a `UserCode` in the place of each function.

    Every `File` carries that, so its pickle is saved in `folder`: by default a temporary one.
    """

    def __init__(self, folder: str | None = None) -> None:
        self._folder = folder
        self._known: dict[object, UserCode] = {}

    def input_format(self, given: Any) -> Any:
        if not is_user_format(given):
            return given
        key = given if isinstance(given, str) else id(given)
        if key not in self._known:
            code = user_code.resolve(given, "input_format")
            self._known[key] = code.saved_in(self._folder or _temporary_folder())
        return self._known[key]

    def sources(self, sources: Sequence[Any]) -> list[Source]:
        return [
            dataclasses.replace(source, input_format=self.input_format(source.input_format))
            if is_user_format(source.input_format)
            else source
            for source in sources
        ]


@functools.cache
def _temporary_folder() -> str:
    folder = tempfile.mkdtemp(prefix="prep-code-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
