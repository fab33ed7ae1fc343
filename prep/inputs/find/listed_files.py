"""The files of a long list, which are not probed until they are needed.

Until then each has an estimated size, and no version. `probe_file` gives it its true entry.
"""

from __future__ import annotations

import dataclasses
import pickle
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from prep import display, storage
from prep.inputs.database import disk_failures, temporary, to_key
from prep.inputs.files import File, Part
from prep.inputs.find import file_table, path_lists
from prep.storage import web_requests
from prep.storage.entry import Entry
from prep.urls import Url

if TYPE_CHECKING:
    from prep.inputs.find.discovery import InputFiles


class KnownEntries:
    """The true entries of files, by address. They are kept on disk, since a list may be long."""

    def __init__(self) -> None:
        self._database = temporary("CREATE TABLE known (address PRIMARY KEY, entry)")

    def add(self, entry: Entry) -> None:
        row = self._key(entry.path), pickle.dumps(entry[1:])
        with disk_failures():
            self._database.execute("INSERT OR REPLACE INTO known VALUES (?, ?)", row)

    def get(self, path: str) -> Entry | None:
        query = "SELECT entry FROM known WHERE address = ?"
        with disk_failures():
            row = self._database.execute(query, [self._key(path)]).fetchone()
        return Entry(path, *pickle.loads(row[0])) if row else None

    @staticmethod
    def _key(path: str) -> bytes:
        return to_key(path.full if isinstance(path, Url) else path)


def probe_file(file: File) -> File:
    """Returns the file with its true size and version. For an estimate, that costs a request."""
    if not file.entry.is_estimate:
        return file
    if isinstance(file.entry.estimated_from, Url):
        web_requests.remember_served(file.entry.estimated_from)
    return file._replace(entry=path_lists.probe_entry(file.entry.path, file.input_format))


def probed_inputs(
    inputs: InputFiles, progress: bool, known: KnownEntries | None = None
) -> InputFiles:
    """Returns the input files, each with its true size and version.

    Args:
      inputs: The files as they were discovered.
      progress: Whether to show a bar.
      known: The entries that need no request. The others are added to it.
    """
    if not inputs.has_unprobed_files:
        return inputs
    entries = known or KnownEntries()

    def is_unknown(file: File) -> bool:
        return file.entry.is_estimate and entries.get(file.entry.path) is None

    if count := sum(map(is_unknown, inputs.files)):
        with display.progress_bar("Checking", count, " files", shown=progress) as bar:
            for file in storage.parallel_map(probe_file, filter(is_unknown, inputs.files)):
                entries.add(file.entry)
                bar.update(1)
    files = (
        file._replace(entry=entries.get(file.entry.path) or file.entry)
        if file.entry.is_estimate
        else file
        for file in inputs.files
    )
    return dataclasses.replace(inputs, files=file_table.from_files(files))


def probed_parts(parts: Iterable[Part]) -> Iterator[Part]:
    """Yields the parts that are not empty, with the true size of any that was an estimate."""
    for part in parts:
        if part.file.entry.is_estimate:  # Such a file is never divided.
            file = probe_file(part.file)
            part = Part(file, 0, file.entry.size)
        if part.size:
            yield part
