"""The newline rule: CRLF and CR are LF, a document is trimmed, and each LF is then substituted.

Source code stays as it was written, unless the option says what replaces a newline.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from prep.corpus.document import with_lf

if TYPE_CHECKING:
    import tensorflow as tf

    from prep.corpus.batches import Batch


@dataclasses.dataclass(frozen=True)
class NormaliseSettings:
    """The option `substitute_newline`. As in BigBird, an empty value keeps the newlines."""

    substitute_newline: str | None = " "

    @property
    def newline(self) -> str:
        """The text that replaces a newline in prose."""
        return " " if self.substitute_newline is None else self.substitute_newline or "\n"

    @property
    def spares_code(self) -> bool:
        return not self.substitute_newline


KEEP_NEWLINES = NormaliseSettings("")


def normalise(batch: "Batch", settings: NormaliseSettings) -> "Batch":
    r"""Applies the newline rule: ' One\r\ntwo.\n' -> 'One two.', by default."""
    texts, rests = {}, dict[int, Iterable[str]]()
    for place in batch.long_places:
        first, rest = batch.texts.strings[place], batch.rests.values[place]
        texts[place], rests[place] = _normalise_chunks(first, rest, settings)
    for place in batch.code_places if settings.spares_code else ():
        texts[place] = batch.texts.strings[place]
        rests.pop(place, None)
    return batch.with_columns(
        texts=batch.texts.normalised(settings.newline).updated(texts, is_normal=False),
        rests=batch.rests.updated(rests),
    )


def _normalise_chunks(
    first: str, rest: Iterable[str], settings: NormaliseSettings
) -> tuple[str, Iterable[str]]:
    if first := normalise_chunk(first.lstrip(), settings):
        return first, _NormalisedChunks(rest, settings)
    second = next(iter(_NormalisedChunks(rest, settings)), "")
    return second, _NormalisedChunks(rest, settings, skipped=1)


@dataclasses.dataclass(frozen=True)
class _NormalisedChunks:
    """Cleans chunks each time that they are read, so that they need not be stored twice."""

    chunks: Iterable[str]
    settings: NormaliseSettings
    skipped: int = 0

    def __iter__(self) -> Iterator[str]:
        cleaned = (normalise_chunk(chunk, self.settings) for chunk in self.chunks)
        return itertools.islice(filter(None, cleaned), self.skipped, None)


def normalise_chunk(chunk: str, settings: NormaliseSettings) -> str:
    """Applies the newline rule to one chunk, of which only the end is trimmed."""
    return with_lf(chunk).rstrip().replace("\n", settings.newline)


def unify_line_ends_in_graph(text: "tf.Tensor") -> "tf.Tensor":
    """Turns CRLF and CR into LF, in TensorFlow. Call it before splitting text into documents."""
    import tensorflow as tf

    return tf.strings.regex_replace(text, r"\r\n?", "\n")


def normalise_in_graph(documents: "tf.Tensor", settings: NormaliseSettings) -> "tf.Tensor":
    """Trims each document and substitutes its newlines, in TensorFlow."""
    import tensorflow as tf

    replacement = settings.newline.replace("\\", "\\\\")
    return tf.strings.regex_replace(tf.strings.strip(documents), "\n", replacement)
