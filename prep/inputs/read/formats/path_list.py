"""The lists that lie beside a crawl, such as `wet.paths.gz`. They are skipped, and reported."""

import re

from prep.inputs.read.formats.base import Items, TextFormat
from prep.inputs.read.read_state import ReadState
from prep.inputs.read.streams.decoding import DecodedText

_PATH = re.compile(r"(https?|s3|gs)://[!-~]+|[\w./=+@%~-]*/[\w.=+@%~-]+\.\w+", re.ASCII)
_MIN_LINES = 3
_SAMPLE_CHARACTERS = 8192


class PathList(TextFormat):
    name = "paths"
    suffixes = ("paths", "cdx", "cdxj")

    def recognises(self, opening: str) -> bool:
        sample = opening[:_SAMPLE_CHARACTERS].lstrip("\ufeff")
        if not _PATH.match(sample):
            return False
        lines = list(filter(None, map(str.strip, sample.splitlines())))
        whole = lines[:-1] if len(opening) > _SAMPLE_CHARACTERS else lines
        return len(whole) >= _MIN_LINES and all(map(_PATH.fullmatch, whole))

    def read(self, text: DecodedText, state: ReadState) -> Items:
        state.counts.skip_file(state.path, "list of paths")
        return iter(())
