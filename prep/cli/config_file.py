"""Reads a YAML config file, however it was saved."""

import importlib.resources
import os
from typing import Any

import yaml

from prep import storage
from prep.config import Config
from prep.display import some
from prep.errors import UsageError
from prep.sources import decoding

LARGEST = 4 << 20
DEEPEST = 20


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(str(key.value) if isinstance(key, yaml.ScalarNode) else "")
        return super().construct_mapping(node, deep)


# Each option parses its own value. YAML's guesses would make False of Norwegian, `no`.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, regex) for tag, regex in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def _shipped() -> dict[str, Any]:
    files = importlib.resources.files("prep.configs").iterdir()
    return {file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")}


def _bytes(path: str) -> bytes:
    if entry := storage.stat(path):
        if entry.size > LARGEST:
            raise UsageError(f"it is over the limit of {LARGEST >> 20} MiB. Use globs for inputs.")
        return storage.read(path)
    shipped = _shipped()
    if path not in shipped:
        raise UsageError(f"no such file. The configs that ship are: {some(sorted(shipped))}.")
    return shipped[path].read_bytes()


def _parse(data: bytes) -> Any:
    encoding = decoding.encoding_of(data, None)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > DEEPEST:
                raise UsageError(f"it is nested deeper than the limit of {DEEPEST} levels.")
        return yaml.load(text, _Loader)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f"line {line} is not valid {encoding.upper()}. Save it as UTF-8."
        ) from None
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        hint = "Indent with spaces, not tabs." if "\\t" in str(problem) else "Correct the YAML."
        where = f"line {mark.line + 1}: " if mark else ""
        raise UsageError(f"{where}{problem or str(error).splitlines()[0]}. {hint}") from None


def read(path: str, overrides: dict[str, Any]) -> Config:
    """`path` is a file, or the name of a config that ships. `overrides` win over it."""
    try:
        options = _parse(_bytes(os.path.expanduser(path))) or {}
        if not isinstance(options, dict):
            raise UsageError("it must hold `option: value` lines.")
        base = Config.from_dict(options)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return Config(**{**vars(base), **overrides})
