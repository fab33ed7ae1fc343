"""A Hub dataset at one pinned revision, and its files."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from prep import storage
from prep.display import printable
from prep.errors import DataError, UsageError
from prep.inputs.layouts import card, repository
from prep.inputs.layouts.card import HubConfig
from prep.inputs.layouts.selection import Placement, SubsetChoice
from prep.storage import hub
from prep.storage.entry import Entry

_CONVERSION = "refs/convert/parquet"
_CONVERTED_SPLIT = re.compile(r"(partial-)?(?P<split>.+?)(-part\d+)?")
_SUFFIX = re.compile(r"\.\w+$")


class Repository:
    """What an `hf://datasets/` address names.

    Args:
      address: The address, with or without a revision and a path.

    Attributes:
      address: The address as it was given.
      name: ORG/NAME.
      path: The files or the folder that it names within the repository; may be empty.
      commit: What its revision pointed to when this was made. All reads are from there.
    """

    def __init__(self, address: str) -> None:
        self.address = address
        self.name, revision, self.path = hub.parse(address)
        revision = revision and unquote(revision)
        self._is_conversion = revision == _CONVERSION
        info = hub.call(
            address, lambda: hub.api().dataset_info(self.name, revision=revision, expand=["sha"])
        )
        self.commit: str = info.sha
        self._root = f"hf://datasets/{self.name}@{self.commit}"
        self._entries: dict[str, Entry] = {}
        self._listed_prefixes: list[str] = []

    @property
    def has_configs(self) -> bool:
        """Whether the address names a dataset or its config, and not files or a folder."""
        is_config = self._is_conversion and "/" not in self.path and not storage.is_glob(self.path)
        return is_config or not self.path

    @property
    def names_files(self) -> bool:
        """Whether the address is a file or a glob, and not a dataset, a config or a folder."""
        return not self.has_configs and (storage.is_glob(self.path) or not self._list(self.path))

    def places(
        self, chosen: SubsetChoice, has_user_format: bool
    ) -> Iterator[tuple[Entry, Placement]]:
        """Yields (entry, place) for each file of the chosen configs and splits."""
        configs = self._configs(chosen.hub_config)
        try:
            for path, place in repository.places(
                configs, self._list, chosen, self.address, has_user_format
            ):
                if self._is_conversion and self.has_configs and "/partial-" in path:
                    raise self._partial_conversion_error(path.rpartition("/")[0])
                yield self._entries[path], place
        except repository.NoData:
            if not any(path.endswith(".py") and "/" not in path for path in self._list("")):
                raise
            raise DataError(
                f"{self.address} has a loading script and no data files, and remote code is never "
                f"run. Try the Hub's own conversion, hf://datasets/{self.name}@refs/convert/parquet"
                ", or download the data and pass the files."
            ) from None

    def _partial_conversion_error(self, folder: str) -> UsageError:
        return UsageError(
            f"{self.address}: the Hub converted only the start of {printable(folder)}. For all of "
            "it, download the original. To use just that start, name its files, as in "
            f"hf://datasets/{self.name}@{_CONVERSION}/{printable(folder)}/*."
        )

    def _configs(self, wanted: str | None) -> list[HubConfig]:
        if self.has_configs and self._is_conversion:
            return self._converted_configs(self.path or wanted)
        if self.path and not self.names_files:
            return [HubConfig(data_dir=self.path, is_named_folder=True)]
        if self.path:
            is_files = storage.is_glob(self.path) or _SUFFIX.search(self.path)
            return [HubConfig(data_files=self.path if is_files else f"{self.path}/**")]
        try:
            readme = storage.read(f"{self._root}/{card.NAME}")
        except FileNotFoundError:
            readme = b""
        return card.chosen_configs(readme, wanted, self.address)

    def _converted_configs(self, wanted: str | None) -> list[HubConfig]:
        """Returns the chosen configs of the Hub's Parquet conversion.

        That has a folder for each config, and in it a folder for each split.
        """

        def request() -> list[HubConfig]:
            items = hub.api().list_repo_tree(self.name, revision=self.commit, repo_type="dataset")
            return [HubConfig(item.path) for item in items if not hasattr(item, "blob_id")]

        configs = []
        for config in card.choose(hub.call(self.address, request), wanted, self.address):
            globs = defaultdict(list)
            folders = sorted({path.split("/")[1] for path in self._list(config.name)})
            for match in filter(None, map(_CONVERTED_SPLIT.fullmatch, folders)):
                globs[match["split"]].append(f"{config.name}/{match[0]}/*")
            configs.append(HubConfig(config.name, data_files=dict(globs)))
        return configs

    def _list(self, folder: str) -> list[str]:
        """Returns the paths below one folder. A large repository is too slow to list whole."""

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
