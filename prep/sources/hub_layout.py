"""Which files of a Hub repository make up which config and split, by the rules of `datasets`."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fsspec.utils import glob_translate

from prep import storage
from prep.sources import kinds

Lister = Callable[[str], Sequence[str]]  # A folder -> the paths of all files below it.

_NOT_DATA = {
    "README.md",
    "config.json",
    "dataset_dict.json",
    "dataset_info.json",
    "dataset_infos.json",
    "dummy_data.zip",
}
_SHARD = re.compile(r"data/(?P<split>[^/]+?)-\d{5}-of-\d{5}[^/]*\.[^/]*")
_KEYWORDS = {
    "train": "train|training",
    "validation": "validation|valid|dev|val",
    "test": "test|testing|eval|evaluation",
}
_IN_A_FOLDER = r"(^|[-._ 0-9/])({})([-._ 0-9][^/]*)?/"
_IN_THE_NAME = r"(^|[-._ 0-9/])({})[-._ 0-9][^/]*$"
_PREFERRED = ("text", "tsv", "csv", "json", "jsonl", "arrow", "parquet")  # The last wins a draw.


@dataclasses.dataclass(frozen=True)
class HubConfig:
    name: str = "default"
    data_dir: str = ""
    data_files: Any = None
    default: bool = False
    documents: str = "line"


def configs(card: Mapping[str, Any]) -> list[HubConfig]:
    by_sample = {"paragraph": "blank_line", "document": "file"}
    declared = [
        HubConfig(
            name=str(entry.get("config_name", "default")),
            data_dir=str(entry.get("data_dir") or ""),
            data_files=entry.get("data_files"),
            default=bool(entry.get("default")),
            documents=by_sample.get(entry.get("sample_by", ""), "line"),
        )
        for entry in card.get("configs") or []
        if isinstance(entry, dict)
    ]
    return declared or [HubConfig()]


def default_config(declared: Sequence[HubConfig]) -> HubConfig | None:
    chosen = (c for c in declared if len(declared) == 1 or c.default or c.name == "default")
    return next(chosen, None)


def splits(config: HubConfig, list_files: Lister) -> dict[str, list[str]]:
    base = config.data_dir.removeprefix("./").strip("/").removesuffix(".")
    prefix = f"{base}/" if base else ""
    if config.data_files:
        found = {
            split: [p for glob in globs for p in _matching(prefix + glob, list_files)]
            for split, globs in _patterns(config.data_files).items()
        }
    else:
        paths = [path.removeprefix(prefix) for path in _matching(prefix + "**", list_files)]
        found = {split: [prefix + p for p in own] for split, own in _guess(paths).items()}
    return {split: _of_the_main_kind(list(dict.fromkeys(own))) for split, own in found.items()}


def _patterns(data_files: Any) -> dict[str, list[str]]:
    def listed(value: Any) -> list[Any]:
        return value if isinstance(value, list) else [value]

    if not isinstance(data_files, dict):
        entries = listed(data_files)
        by_split = {e.get("split", "train"): e.get("path") for e in entries if isinstance(e, dict)}
        data_files = by_split or {"train": entries}
    return {
        str(split): [str(glob).removeprefix("./") for glob in listed(globs)]
        for split, globs in data_files.items()
    }


def _matching(glob: str, list_files: Lister) -> list[str]:
    """Hidden files, `__special__` folders and metadata match only a glob that names them."""

    def unusual(path: str) -> int:
        *folders, name = path.split("/")
        return sum(part.startswith((".", "__")) for part in folders) + name.startswith(".")

    glob = re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", glob)
    matches = re.compile(glob_translate(glob)).match
    ignored = _NOT_DATA - {glob.rpartition("/")[2]}
    return sorted(
        path
        for path in list_files(storage.glob_root(glob))
        if matches(path)
        and unusual(path) == unusual(glob)
        and path.rpartition("/")[2] not in ignored
    )


def _guess(paths: list[str]) -> dict[str, list[str]]:
    sharded: dict[str, list[str]] = {}
    for path in paths:
        if match := _SHARD.fullmatch(path):
            sharded.setdefault(match["split"], []).append(path)
    if sharded:
        return sharded
    for place in (_IN_A_FOLDER, _IN_THE_NAME):
        found = {
            split: [path for path in paths if re.search(place.format(words), path)]
            for split, words in _KEYWORDS.items()
        }
        if any(found.values()):
            return {split: own for split, own in found.items() if own}
    return {"train": paths}


def _of_the_main_kind(paths: list[str]) -> list[str]:
    """A split is read in one format, the commonest; archives are taken to hold that format."""
    kind = {p: None if p.lower().endswith((".md", ".rst")) else kinds.kind_of(p) for p in paths}
    counts = Counter(kind.values())
    main = max(_PREFERRED, key=lambda name: (counts[name], _PREFERRED.index(name)))
    wanted = {"json", "jsonl"} if main.startswith("json") else {main}
    if counts["zip"] + counts["tar"] > counts[main]:
        wanted = set()
    return [path for path in paths if kind[path] in wanted | {"zip", "tar"}]
