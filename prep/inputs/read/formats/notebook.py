"""A Jupyter notebook, as one document: the source of its cells, without their outputs."""

import json
from typing import Any

from prep.corpus.document import with_lf
from prep.corpus.unicode import is_valid_unicode
from prep.formats.ownership import MALFORMED
from prep.inputs.read.formats import code
from prep.inputs.read.formats.base import Items, TextFormat
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.streams.decoding import UNDECODABLE, DecodedText

_MAX_CHARACTERS = 256 << 20  # Nearly all of a large one is pictures.


class Notebook(TextFormat):
    name = "notebook"
    suffixes = ("ipynb",)

    def read(self, text: DecodedText, state: ReadState) -> Items:
        saved = ""
        for block in text.blocks():
            saved += block
            if len(saved) > _MAX_CHARACTERS:
                raise Damage(f"the notebook is over the limit of {_MAX_CHARACTERS >> 20} MiB")
        try:
            sources = _sources(json.loads(saved, strict=False, parse_int=float))
        except MALFORMED:
            raise Damage("it is cut short, or is not a Jupyter notebook") from None
        joined = "\n\n".join(source.rstrip("\n") for source in sources if source.strip())
        if not is_valid_unicode(joined.replace(UNDECODABLE, "")):
            raise Damage("a cell is not valid Unicode")
        yield from code.as_written([joined], state)


def _sources(notebook: Any) -> list[str]:
    """Returns each cell's source.

    Before version 4, cells lay in worksheets, and code was called input.
    """
    sheets = notebook.get("worksheets", [notebook])
    cells = [cell for sheet in sheets for cell in sheet["cells"]]
    return [with_lf("".join(cell.get("source", cell.get("input", "")))) for cell in cells]
