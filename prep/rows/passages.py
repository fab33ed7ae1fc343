"""Cuts documents into passages of text that each fit in a row, for the `text` format."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prep.corpus.assigned import AssignedBatch
from prep.formats import record_formats
from prep.rows.tokenise import Tally, TextBatch, encode_documents
from prep.tokenizers import traits
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Ids, Vocabulary

_UP_TO_LAST_SENTENCE_END = re.compile(
    r".*(?:[.!?\u2026\u061f\u0964][\"')\]\u201d\u2019\u00bb]*(?=\s)|[\u3002\uff01\uff1f](?=.))",
    re.DOTALL,
)
_UP_TO_LAST_WORD_END = re.compile(r".*\S(?=\s)", re.DOTALL)
_SENTENCE_REACH_DIVISOR = 5  # A sentence's end is sought in the last fifth of a passage.
_EPSILON = 1e-9  # Keeps a text whose pieces have no width from dividing by zero.


class Passage(NamedTuple):
    """A piece of a document's text, with its ids."""

    text: str
    ids: Ids


class PassageBatch(NamedTuple):
    """A batch of documents, with the passages of each."""

    assigned: AssignedBatch
    passages: list[list[Passage]]

    def tokens_by_document(self) -> list[int]:
        return [sum(len(passage.ids) for passage in passages) for passages in self.passages]

    def records(self) -> Iterator[tuple[str, bytes, int, list[bytes]]]:
        """Yields (split, UTF-8 text, token count, document ids) for each copy of each passage."""
        assigned, documents = self.assigned, self.assigned.documents.json_ids()
        for document, split, copies, passages in zip(
            documents, assigned.splits, assigned.copies, self.passages, strict=True
        ):
            for text, ids in passages:
                record = split, text.encode(), len(ids), [document]
                for _ in range(copies):
                    yield record


class PassageCutter:
    """Cuts documents at sentences or words, for rows of `length` tokens."""

    def __init__(self, length: int, tokenizer: Tokenizer, vocabulary: Vocabulary) -> None:
        self._max_tokens = record_formats.max_passage_tokens(length)
        self._tokenizer = tokenizer
        self._vocabulary = vocabulary

    def cut(self, assigned: AssignedBatch, tally: Tally) -> Iterator[PassageBatch]:
        """Yields the documents' passages. None is empty, and none spells a special token."""

        def encode(batch: TextBatch) -> PassageBatch:
            passages = [
                list(self._passages(*whole)) for whole in self._escaped(batch.texts.strings)
            ]
            written = [passage.ids for of_document in passages for passage in of_document]
            unknown = self._vocabulary.count_unknown(np.concatenate(written)) if written else 0
            tally.add_text(batch, unknown, self._tokenizer)
            return PassageBatch(batch.assigned, passages)

        return encode_documents(assigned, encode, tally)

    def _encode(self, text: str) -> Ids:
        return self._tokenizer.encode([text]).ids

    def _escaped(self, texts: list[str]) -> Iterator[Passage]:
        encoded = self._tokenizer.encode(texts)
        # One check for a batch costs far less than one each.
        any_special = self._vocabulary.any_special(encoded.ids)
        for text, ids in zip(texts, encoded.by_text(), strict=True):
            if any_special and self._vocabulary.any_special(ids):
                text = self._escape_special_tokens(text, ids)
                ids = self._encode(text)
            yield Passage(text, ids)

    def _escape_special_tokens(self, text: str, ids: Ids) -> str:
        """Breaks up special tokens: 'Type [MASK].' -> 'Type [ MASK].'.

        The trainer tokenises the text again, and would otherwise find them.
        """
        for special in np.unique(ids[self._vocabulary.has_trait(traits.SPECIAL)[ids]]):
            name = self._tokenizer.names[special]
            if name not in text:  # The tokenizer's own normalisation made it.
                visible = (c for c in text if c.isspace() or unicodedata.category(c)[0] != "C")
                text = unicodedata.normalize("NFKC", "".join(visible))
            halves = f"({re.escape(name[0])})({re.escape(name[1:])})"
            text = re.sub(halves, r"\1 \2", text, flags=re.IGNORECASE)
        return text

    def _passages(self, text: str, ids: Ids) -> Iterator[Passage]:
        """Yields a text's passages. The pieces' widths suggest each end, and encoding checks it."""
        if len(ids) <= self._max_tokens:
            if len(ids):
                yield Passage(text, ids)
            return
        token_ends = np.cumsum(self._vocabulary.widths.take(ids), dtype=np.float64) + _EPSILON
        token_ends *= len(text) / token_ends[-1]
        start = 0
        while start < len(text):
            last_token = int(token_ends.searchsorted(start)) + self._max_tokens - 1
            guess = int(token_ends[last_token]) if last_token < len(ids) else len(text)
            passage, start = self._fitting_passage(text, start, guess - start)
            if len(passage.ids):
                yield passage

    def _fitting_passage(self, text: str, start: int, size: int) -> tuple[Passage, int]:
        """Shortens a passage of `size` characters until it fits. Also returns its end."""
        while True:
            end = _boundary(text, start, start + max(size, 1))
            passage = text[start:end].strip()
            ids = self._encode(passage)
            size = end - start
            if len(ids) <= self._max_tokens or size == 1:
                return Passage(passage, ids), end
            size = min(size - 1, size * self._max_tokens // len(ids))


def _boundary(text: str, start: int, end: int) -> int:
    """Returns the end of a sentence shortly before `end`; or else of a word; or else `end`."""
    if end >= len(text):
        return len(text)
    near_end = end - (end - start) // _SENTENCE_REACH_DIVISOR
    match = _UP_TO_LAST_SENTENCE_END.match(text, near_end, end + 1)
    if match is None:
        match = _UP_TO_LAST_WORD_END.match(text, start, end + 1)
    return match.end() if match else end
