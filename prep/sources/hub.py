"""A Hub dataset at one pinned revision, and its files."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from prep import storage
from prep.errors import DataError
from prep.sources.layouts import card, repository
from prep.sources.layouts.card import HubConfig
from prep.sources.layouts.selection import Place, Selection
from prep.storage import hub
from prep.storage.entry import Entry

_SUFFIX = re.compile(r"\.\w+$")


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

    def places(self, chosen: Selection) -> Iterator[tuple[Entry, Place]]:
        """Each file of the chosen configs and splits."""
        configs = self._configs(chosen.hub_config)
        try:
            for path, place in repository.places(configs, self._list, chosen, self.address):
                yield self._entries[path], place
        except repository.NoData:
            if not any(path.endswith(".py") and "/" not in path for path in self._list("")):
                raise
            raise DataError(
                f"{self.address} has a loading script and no data files, and remote code is never "
                f"run. Try the Hub's own conversion, hf://datasets/{self.name}@refs/convert/parquet"
                ", or download the data and pass the files."
            ) from None

    def _configs(self, wanted: str | None) -> list[HubConfig]:
        if self._path:  # The address names files, or a folder, itself.
            names_files = storage.is_glob(self._path) or _SUFFIX.search(self._path)
            return [HubConfig(data_files=self._path if names_files else f"{self._path}/**")]
        try:
            readme = storage.read(f"{self._root}/{card.NAME}")
        except FileNotFoundError:
            readme = b""
        return card.chosen_configs(readme, wanted, self.address)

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
