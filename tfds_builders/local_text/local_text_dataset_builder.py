"""`tfds build tfds_builders/local_text --manual_dir data`."""

import dataclasses
import os

import prep
from prep import storage
from tfds_builders import base


class LocalText(base.TextBuilder):
    """Pretraining records from the user's own files."""

    BUILDER_CONFIGS = base.built_in_configs()
    MANUAL_DOWNLOAD_INSTRUCTIONS = "Put your text files in a folder, and pass it as --manual_dir."

    def _inputs(self, sources: list[prep.Source], manual_dir: str | None) -> list[prep.Source]:
        if not sources and not manual_dir:
            raise prep.UsageError(self.MANUAL_DOWNLOAD_INSTRUCTIONS)
        if not manual_dir:
            return sources
        return [_within(manual_dir, source) for source in sources] or [prep.Source(manual_dir)]


def _within(folder: str, source: prep.Source) -> prep.Source:
    """Returns the source under `--manual_dir` if it exists there, or else unchanged."""
    if "://" in source.path:
        return source
    path = os.path.join(folder, source.path)
    exists = any(storage.glob(path)) or any(storage.walk(path))
    return dataclasses.replace(source, path=path) if exists else source
