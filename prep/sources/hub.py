"""A Hub dataset at one pinned revision: its configs, and the files of their splits."""

import contextlib
import fnmatch
import re
from collections.abc import Sequence
from typing import Any

import yaml

from prep import storage
from prep.display import listed
from prep.errors import DataError, UsageError
from prep.sources import hub_layout
from prep.sources.hub_layout import HubConfig
from prep.storage import hub
from prep.storage.entry import Entry

_CARD_HEADER = re.compile(r"\s*---[ \t]*\r?\n(.*?)\r?\n---", re.DOTALL)
_SUFFIX = re.compile(r"\.\w+$")
_MAX_LISTED_NAMES = 40


def select(option: str, wanted: str, names: Sequence[str], subject: str) -> list[str]:
    """'de*,fr' among ['de1', 'en', 'fr'] -> ['de1', 'fr'].

    Raises:
      UsageError: A pattern matches nothing. It names `subject` and `option`.
    """
    chosen: list[str] = []
    for pattern in filter(None, map(str.strip, wanted.split(","))):
        matches = [pattern] if pattern in names else fnmatch.filter(names, pattern)
        if not matches:
            raise UsageError(
                f"{subject} has nothing that matches --{option} {pattern}. "
                f"It has: {listed(names, _MAX_LISTED_NAMES)}."
            )
        chosen += matches
    return list(dict.fromkeys(chosen))


class Repository:
    """What an `hf://datasets/` address names.

    Attributes:
      address: As it was given.
      name: ORG/NAME.
      commit: What its revision pointed to when this was made. All reads are from there.
    """

    def __init__(self, address: str) -> None:
        self.address = address
        self.name, revision, self._path = hub.parse(address)
        info = hub.call(
            address, lambda: hub.api().dataset_info(self.name, revision=revision, expand=["sha"])
        )
        self.commit: str = info.sha
        self._root = f"hf://datasets/{self.name}@{self.commit}"
        self._entries: dict[str, Entry] = {}
        self._listed_prefixes: list[str] = []

    def configs(self, wanted: str | None) -> list[HubConfig]:
        """Those that `hub_config` chooses, or else the default one."""
        if self._path:  # The address names files, or a folder, itself.
            names_files = storage.is_glob(self._path) or _SUFFIX.search(self._path)
            return [HubConfig(data_files=self._path if names_files else f"{self._path}/**")]
        declared = hub_layout.configs(self._card())
        by_name = {config.name: config for config in declared}
        if wanted:
            chosen = select("hub_config", wanted, list(by_name), self.address)
            return [by_name[name] for name in chosen]
        default = hub_layout.default_config(declared)
        if default is None:
            raise UsageError(
                f"{self.address} has several configs and no default. "
                f"Set --hub_config to one or more of: {listed(by_name, _MAX_LISTED_NAMES)}."
            )
        return [default]

    def splits(self, config: HubConfig) -> dict[str, list[Entry]]:
        """The files of each split that has any."""
        found = {
            split: [self._entries[path] for path in paths]
            for split, paths in hub_layout.splits(config, self._list).items()
            if paths
        }
        if found:
            return found
        if any(path.endswith(".py") and "/" not in path for path in self._list("")):
            raise DataError(
                f"{self.address} has a loading script and no data files, and remote code is never "
                f"run. Try the Hub's own conversion, hf://datasets/{self.name}@refs/convert/parquet"
                ", or download the data and pass the files."
            )
        raise DataError(
            f"{self.address} has no text, JSON, CSV, Parquet or Arrow files in its config "
            f"{config.name!r}. Check the address and --hub_config."
        )

    def _card(self) -> dict[str, Any]:
        """The YAML at the top of its README."""
        try:
            readme = storage.read(f"{self._root}/README.md").decode("utf-8-sig", "replace")
        except FileNotFoundError:
            return {}
        header = _CARD_HEADER.match(readme)
        if not header:
            return {}
        try:
            card = yaml.load(header[1], getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError:
            raise DataError(
                f"{self.address}: the YAML in its README.md is not valid. Name the files instead, "
                f"as in hf://datasets/{self.name}/data/*.parquet."
            ) from None
        return card if isinstance(card, dict) else {}

    def _list(self, folder: str) -> list[str]:
        """Lists only what is asked for: a large repository has thousands of pages of files."""

        def request() -> list[Any]:
            items = hub.api().list_repo_tree(
                self.name, folder or None, recursive=True, revision=self.commit, repo_type="dataset"
            )
            return [item for item in items if hasattr(item, "blob_id")]  # A folder has none.

        prefix = f"{folder}/" if folder else ""
        if not prefix.startswith(tuple(self._listed_prefixes)):
            self._listed_prefixes.append(prefix)
            with contextlib.suppress(FileNotFoundError):
                for file in hub.call(self.address, request):
                    entry = Entry(f"{self._root}/{file.path}", file.size, file.blob_id)
                    self._entries[file.path] = entry
        return [path for path in self._entries if path.startswith(prefix)]
