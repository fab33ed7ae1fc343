"""A Hub dataset at one pinned revision: its configs, and the files of their splits."""

import contextlib
import fnmatch
import re
from collections.abc import Sequence
from typing import Any

import yaml

from prep import storage
from prep.display import some
from prep.errors import DataError, UsageError
from prep.sources import hub_layout
from prep.storage import hub
from prep.storage.entry import Entry


def select(option: str, wanted: str, names: Sequence[str], subject: str) -> list[str]:
    """('de*,fr', ['de1', 'en', 'fr']) -> ['de1', 'fr']."""
    chosen: list[str] = []
    for pattern in filter(None, map(str.strip, wanted.split(","))):
        matches = [pattern] if pattern in names else fnmatch.filter(names, pattern)
        if not matches:
            raise UsageError(
                f"{subject} has nothing that matches --{option} {pattern}. "
                f"It has: {some(names, 40)}."
            )
        chosen += matches
    return list(dict.fromkeys(chosen))


class Repository:
    def __init__(self, address: str) -> None:
        self.address = address
        self.name, revision, self._path = hub.parse(address)
        self.commit: str = hub.call(
            address, lambda: hub.api().dataset_info(self.name, revision=revision, expand=["sha"])
        ).sha
        self._root = f"hf://datasets/{self.name}@{self.commit}"
        self._entries: dict[str, Entry] = {}
        self._listed: list[str] = []

    def _card(self) -> dict[str, Any]:
        try:
            readme = hub.read(f"{self._root}/README.md").decode("utf-8-sig", "replace")
        except FileNotFoundError:
            return {}
        header = re.match(r"\s*---[ \t]*\r?\n(.*?)\r?\n---", readme, re.DOTALL)
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        try:
            card = yaml.load(header[1], loader) if header else {}
        except yaml.YAMLError:
            raise DataError(
                f"{self.address}: the YAML in its README.md is not valid. Name the files instead, "
                f"as in hf://datasets/{self.name}/data/*.parquet."
            ) from None
        return card if isinstance(card, dict) else {}

    def _list(self, folder: str) -> list[str]:
        """Lists only what is asked for: a large repository has thousands of pages of files."""

        def request() -> list[Any]:
            return list(
                hub.api().list_repo_tree(
                    self.name,
                    folder or None,
                    recursive=True,
                    revision=self.commit,
                    repo_type="dataset",
                )
            )

        prefix = f"{folder}/" if folder else ""
        if not prefix.startswith(tuple(self._listed)):
            self._listed.append(prefix)
            with contextlib.suppress(FileNotFoundError):
                for item in hub.call(self.address, request):
                    if hasattr(item, "blob_id"):
                        path = f"{self._root}/{item.path}"
                        self._entries[item.path] = Entry(path, item.size, item.blob_id)
        return [path for path in self._entries if path.startswith(prefix)]

    def configs(self, wanted: str | None) -> list[hub_layout.HubConfig]:
        if self._path:  # The address names files, or a folder, itself.
            is_folder = not (storage.is_glob(self._path) or re.search(r"\.\w+$", self._path))
            return [hub_layout.HubConfig(data_files=self._path + "/**" * is_folder)]
        declared = hub_layout.configs(self._card())
        by_name = {config.name: config for config in declared}
        if wanted:
            return [by_name[n] for n in select("hub_config", wanted, list(by_name), self.address)]
        if default := hub_layout.default_config(declared):
            return [default]
        raise UsageError(
            f"{self.address} has several configs and no default. "
            f"Set --hub_config to one or more of: {some(by_name, 40)}."
        )

    def splits(self, config: hub_layout.HubConfig) -> dict[str, list[Entry]]:
        found = hub_layout.splits(config, self._list)
        if any(found.values()):
            return {split: [self._entries[p] for p in own] for split, own in found.items() if own}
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
