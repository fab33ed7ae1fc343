"""Reads a YAML config file, however it was saved."""

import importlib.resources
import json
import os
from typing import Any

import yaml

from prep import storage
from prep.config import Config
from prep.config.options import by_name, parse_option
from prep.display import listed
from prep.errors import UsageError

_MAX_BYTES = 4 << 20
_MAX_DEPTH = 20


class _Loader(yaml.SafeLoader):
    """Refuses a key that is set twice, and leaves every value but null as text."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


# Each option parses its own value. YAML's guesses would make False of Norwegian, `no`.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, regex) for tag, regex in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def read(path: str, overrides: dict[str, Any]) -> Config:
    """Reads a config.

    Args:
      path: A file, or the name of a config that ships.
      overrides: Options that win over its own.
    """
    for name, value in overrides.items():  # So that the file is not blamed for one of these.
        if value is not None:
            parse_option(name, value)
    try:
        options = _parse(_decode(_read_bytes(os.path.expanduser(path)))) or {}
        if not isinstance(options, dict):
            raise UsageError("it must hold `option: value` lines.")
        return Config(**by_name(options) | overrides)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _read_bytes(path: str) -> bytes:
    if "://" in path and not path.startswith("gs://"):
        raise UsageError("a config file must be on disk or in a bucket. Download it first.")
    entry = storage.stat(path)
    if entry and entry.size > _MAX_BYTES:
        raise UsageError(f"it is over the limit of {_MAX_BYTES >> 20} MiB. Use globs for inputs.")
    if entry:
        return storage.read(path)
    files = importlib.resources.files("prep.configs").iterdir()
    shipped = {
        file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")
    }
    if path not in shipped:
        raise UsageError(f"no such file. The configs that ship are: {listed(sorted(shipped))}.")
    return shipped[path].read_bytes()


def _decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        encoding = error.encoding.upper()
        raise UsageError(f"line {line} is not valid {encoding}. Save it as UTF-8.") from None


def _parse(text: str) -> Any:
    try:
        _check_depth(text)
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        where = f"line {mark.line + 1}: " if mark else ""
        hint = "Indent with spaces, not tabs." if "\\t" in problem else "Correct the YAML."
        raise UsageError(f"{where}{problem}. {hint}") from None


def _check_depth(text: str) -> None:
    """Before loading, which recurses."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > _MAX_DEPTH:
            raise UsageError(f"it is nested deeper than the limit of {_MAX_DEPTH} levels.")
