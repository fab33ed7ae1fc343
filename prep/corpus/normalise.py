"""The newline rule: CRLF and CR are LF, a document is trimmed, and each LF is then substituted.

Source code stays as it was written, unless the option says what replaces a newline.
"""

import dataclasses
import functools
import itertools
import operator
from typing import TYPE_CHECKING

from prep.corpus.batches import AnyBatch, PlainBatch
from prep.corpus.document import Document, with_lf

if TYPE_CHECKING:
    import tensorflow as tf


@dataclasses.dataclass(frozen=True)
class NormaliseSettings:
    """The option of this name. As in BigBird, an empty one keeps the newlines."""

    substitute_newline: str | None = " "

    @property
    def newline(self) -> str:
        """What prose gets."""
        return " " if self.substitute_newline is None else self.substitute_newline or "\n"

    def spares(self, document: Document) -> bool:
        return document.is_code and not self.substitute_newline


KEEP_NEWLINES = NormaliseSettings("")


def normalise(documents: list[Document], settings: NormaliseSettings) -> list[Document]:
    r"""' One\r\ntwo.\n' -> 'One two.', by default."""
    clean_chunk = functools.partial(clean, settings=settings)
    return [
        document
        if _is_normal(document) or settings.spares(document)
        else document.cleaned(clean_chunk)
        for document in documents
    ]


def normalise_any(batch: AnyBatch, settings: NormaliseSettings) -> AnyBatch:
    if not isinstance(batch, PlainBatch):
        return normalise(batch, settings)
    if settings.spares(batch.like):
        return batch
    return dataclasses.replace(batch, texts=normalise_texts(batch.texts, settings.newline))


def normalise_texts(texts: list[str], newline: str) -> list[str]:
    """The rule, for whole documents of one chunk each."""
    if any(map(operator.contains, texts, itertools.repeat("\r"))):
        texts = list(map(with_lf, texts))
    trimmed = map(str.strip, texts)
    return list(map(str.replace, trimmed, itertools.repeat("\n"), itertools.repeat(newline)))


def clean(chunk: str, settings: NormaliseSettings) -> str:
    return with_lf(chunk).rstrip().replace("\n", settings.newline)


def _is_normal(document: Document) -> bool:
    """A quick test that most documents of one line pass."""
    text = document.text
    return "\n" not in text and "\r" not in text and not document.rest and text == text.strip()


def unify_line_ends_in_graph(text: "tf.Tensor") -> "tf.Tensor":
    """The first step of the rule, which comes before text is split into documents."""
    import tensorflow as tf

    return tf.strings.regex_replace(text, r"\r\n?", "\n")


def normalise_in_graph(documents: "tf.Tensor", settings: NormaliseSettings) -> "tf.Tensor":
    """The rest of the rule."""
    import tensorflow as tf

    replacement = settings.newline.replace("\\", "\\\\")
    return tf.strings.regex_replace(tf.strings.strip(documents), "\n", replacement)
