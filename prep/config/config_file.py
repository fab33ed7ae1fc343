"""Reads YAML config files, however they were saved, and lays them over each other."""

import contextlib
import importlib.resources
import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from prep import storage
from prep.display import listed
from prep.errors import UsageError
from prep.options import cluster, values, yaml_text

_MAX_BYTES = 4 << 20
_PLACEHOLDERS = ("inputs", "out")  # A shipped config's are examples, which replace no others.


def read(
    paths: Sequence[str], by_name: Callable[[Mapping[str, Any]], dict[str, Any]]
) -> dict[str, Any]:
    """Returns the unparsed options of several configs.

    Later configs win, and `null` gives None.

    Args:
      paths: Each is a file, or the name of a config that ships.
      by_name: Gives a file's options their proper names, so that an alias overrides its option.
    """
    options: dict[str, Any] = {}
    for path in paths:
        with blamed_on(path):
            data = _read_file(path)
            is_shipped = data is None
            layer = by_name(_options_in(_read_shipped(path) if data is None else data))
            if is_shipped:
                layer |= {name: options[name] for name in _PLACEHOLDERS if name in options}
            options = overlay(options, layer)
    return options


def overlay(options: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Returns `options` with those of `layer` on top.

    The settings of `cluster` are merged one by one.
    """
    old, new = options.get("cluster"), layer.get("cluster")
    if old and new and not isinstance(new, cluster.ClusterSettings):
        old = values.checked("cluster", cluster.as_mapping, old)
        new = values.checked("cluster", cluster.as_mapping, new)
        layer = layer | {"cluster": {**old, **new}}
    return options | layer


@contextlib.contextmanager
def blamed_on(path: str) -> Iterator[None]:
    """Puts a config's path before the message of any `UsageError`."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _options_in(data: bytes) -> dict[str, Any]:
    options = yaml_text.parse(_decode(data)) or {}
    if not isinstance(options, dict):
        raise UsageError("it must hold `option: value` lines.")
    return options


def _read_file(path: str) -> bytes | None:
    if "://" in path and not storage.is_bucket(path):
        raise UsageError("a config file must be on disk or in a bucket. Download it first.")
    entry = storage.stat(path)
    if entry and entry.size > _MAX_BYTES:
        raise UsageError(f"it is over the limit of {_MAX_BYTES >> 20} MiB. Use globs for inputs.")
    return storage.read(path) if entry else None


def _read_shipped(name: str) -> bytes:
    files = importlib.resources.files("prep.configs").iterdir()
    shipped = {
        file.name.removesuffix(".yaml"): file for file in files if file.name.endswith(".yaml")
    }
    if name.removesuffix(".yaml") in shipped.keys() - {name}:
        logging.getLogger("prep").info("There is no %s here, so the one that ships is used.", name)
        name = name.removesuffix(".yaml")
    if name not in shipped:
        raise UsageError(f"no such file. The configs that ship are: {listed(sorted(shipped))}.")
    return shipped[name].read_bytes()


def _decode(data: bytes) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        encoding = error.encoding.upper()
        raise UsageError(f"line {line} is not valid {encoding}. Save it as UTF-8.") from None
