"""Which files of a Hub repository make up which config and split, by the rules of `datasets`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prep import storage
from prep.errors import DataError
from prep.inputs import file_names
from prep.inputs.layouts import projects, selection, tables
from prep.inputs.layouts.card import HubConfig
from prep.inputs.layouts.selection import Placement, SubsetChoice
from prep.inputs.layouts.split_names import SPLIT_WORDS

ListFiles = Callable[[str], Sequence[str]]  # From a folder to the paths of all files below it.

_NOT_DATA = {
    "README.md",
    "config.json",
    "dataset_dict.json",
    "dataset_info.json",
    "dataset_infos.json",
    "dummy_data.zip",
}
_NOT_DATA_SUFFIXES = (".md", ".rst")
SHARD = re.compile(r"data/(?P<split>[^/]+?)-\d{5}-of-\d{5}[^/]*\.[^/]*")
_WORD_IN_A_FOLDER = r"(^|[-._ 0-9/])({})([-._ 0-9][^/]*)?/"
_WORD_IN_THE_NAME = r"(^|[-._ 0-9/])({})[-._ 0-9][^/]*$"
_STARS_IN_A_NAME = re.compile(r"(?<=[^/])\*\*+|\*\*+(?=[^/])")  # They mean no more than one star.
# The last wins a tie.
_FORMATS = ("warc", "text", "tsv", "csv", "json", "jsonl", "arrow", "parquet")
_ARCHIVES = {"zip", "tar"}


class NoData(DataError):
    """A config has no file that we can read."""


def places(
    configs: Sequence[HubConfig],
    list_files: ListFiles,
    chosen: SubsetChoice,
    subject: str,
    has_user_format: bool = False,
) -> Iterator[tuple[str, Placement]]:
    """Yields (path, place) for each file of the chosen splits.

    Args:
      configs: The configs to read.
      list_files: Lists the repository.
      chosen: The user's choice.
      subject: What messages call the repository.
      has_user_format: Whether a function of the user's reads the files, of whatever kind.
    """
    data_among = _without_side_files if has_user_format else _in_main_format
    for config in configs:
        splits = _splits(config, list_files, subject)
        paths_by_split = {
            split: data for split, paths in splits.items() if (data := data_among(paths))
        }
        if not paths_by_split:
            raise NoData(
                f"{subject} has no text, JSON, CSV, Parquet, Arrow or WARC files in its config "
                f"{config.name!r}. Check --hub_config, or name the files with a glob."
            )
        for split, place in selection.places(list(paths_by_split), chosen, subject).items():
            for path in paths_by_split[split]:
                yield (
                    path,
                    place._replace(
                        config=config.name,
                        documents=config.documents,
                        is_declared=bool(config.data_files),
                    ),
                )


def _splits(config: HubConfig, list_files: ListFiles, subject: str) -> dict[str, list[str]]:
    """Returns the paths of each split's files."""
    base = config.data_dir.removeprefix("./").strip("/").removesuffix(".")
    prefix = f"{base}/" if base else ""
    paths_by_split = {}
    if config.data_files:
        for split, globs in _globs_by_split(config.data_files).items():
            paths_by_split[split] = [
                path for glob in globs for path in _matching(prefix + glob, list_files)
            ]
    else:
        relative = [path.removeprefix(prefix) for path in _matching(prefix + "**", list_files)]
        for path in relative:
            tables.refuse_logged_table(f"{subject}/{base}".rstrip("/"), path)
        by_name = (_splits_in_folder if config.is_named_folder else _splits_by_name)(relative)
        for split, paths in by_name.items():
            paths_by_split[split] = [prefix + path for path in paths]
    return {split: list(dict.fromkeys(paths)) for split, paths in paths_by_split.items()}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _globs_by_split(data_files: Any) -> dict[str, list[str]]:
    """Returns each split's globs from a card's `data_files`.

    That is a glob, a list of globs, a list of {split, path}, or a mapping by split.
    """
    if not isinstance(data_files, dict):
        entries = _as_list(data_files)
        by_split = {
            entry.get("split", "train"): entry.get("path")
            for entry in entries
            if isinstance(entry, dict)
        }
        data_files = by_split or {"train": entries}
    return {
        str(split): [str(glob).removeprefix("./") for glob in _as_list(globs)]
        for split, globs in data_files.items()
    }


def _hidden_parts(path: str) -> int:
    *folders, name = path.split("/")
    hidden = [folder for folder in folders if folder.startswith((".", "__"))]
    if name.startswith("."):
        hidden.append(name)
    return len(hidden)


def _matching(glob: str, list_files: ListFiles) -> list[str]:
    """Returns the paths that match a glob, sorted.

    Hidden files, `__special__` folders and metadata match only a glob that names them.
    """
    from fsspec.utils import glob_translate

    glob = _STARS_IN_A_NAME.sub("*", glob)
    pattern = re.compile(glob_translate(glob))
    ignored = _NOT_DATA - {glob.rpartition("/")[2]}
    return sorted(
        path
        for path in list_files(storage.glob_root(glob))
        if pattern.match(path)
        and _hidden_parts(path) == _hidden_parts(glob)
        and path.rpartition("/")[2] not in ignored
    )


def _splits_by_name(paths: list[str]) -> dict[str, list[str]]:
    """Groups paths into splits by the names of shards, or else of folders, or else of files.

    If no name shows a split, all are in `train`.
    """
    paths_by_split: dict[str, list[str]] = {}
    for path in paths:
        shard = SHARD.fullmatch(path)
        if shard:
            paths_by_split.setdefault(shard["split"], []).append(path)
    for template in (_WORD_IN_A_FOLDER, _WORD_IN_THE_NAME):
        if paths_by_split:
            break
        for split, words in SPLIT_WORDS.items():
            matches = [path for path in paths if re.search(template.format(words), path)]
            if matches:
                paths_by_split[split] = matches
    return paths_by_split or {"train": paths}


def _splits_in_folder(paths: list[str]) -> dict[str, list[str]]:
    """Groups the paths of a folder that the user named into splits.

    As on disk, there are splits only beside a `train`, and the other files are training text.
    """
    as_data = _splits_by_name([f"data/{path}" for path in paths])
    by_split = {
        split: [path.removeprefix("data/") for path in split_paths]
        for split, split_paths in as_data.items()
    }
    if "train" not in by_split:
        return {"train": paths}
    return by_split | {
        "train": sorted({*by_split["train"], *set(paths).difference(*by_split.values())})
    }


def _format_name(path: str) -> str | None:
    named = file_names.format_of(path)
    if named is None or path.lower().endswith(_NOT_DATA_SUFFIXES):
        return None
    return named.name


def _without_side_files(paths: list[str]) -> list[str]:
    return [
        path for path in paths if not (projects.is_about_data(path) or file_names.is_script(path))
    ]


def _in_main_format(paths: list[str]) -> list[str]:
    """Returns the paths in the split's commonest format. Archives are taken to hold that too."""
    counts = Counter(map(_format_name, paths))
    main = max(reversed(_FORMATS), key=lambda name: counts[name])
    wanted = set(_ARCHIVES)
    if counts[main] >= sum(counts[name] for name in _ARCHIVES):
        wanted |= {"json", "jsonl"} if main in ("json", "jsonl") else {main}
    return [path for path in paths if _format_name(path) in wanted]
