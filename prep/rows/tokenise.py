"""Documents to ids. A long one is tokenised a chunk at a time, and counted as a whole."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeVar

from prep.counts import Counts
from prep.selection.splits import Assigned
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Ids, Vocabulary


class TextBatch(NamedTuple):
    """Text to tokenise, one for each document.

    Attributes:
      documents: Whose text it is.
      texts: A document's text, or a chunk of it.
      continues: Whether the one document here has tokens in the batch before.
    """

    documents: list[Assigned]
    texts: list[str]
    continues: bool = False


class TokenBatch(NamedTuple):
    """A `TextBatch` with ids for its texts. Document i has `ids[offsets[i]:offsets[i+1]]`."""

    documents: list[Assigned]
    ids: Ids
    offsets: list[int]
    continues: bool = False

    def tokens_by_document(self) -> list[int]:
        return [end - start for start, end in itertools.pairwise(self.offsets)]


class _Encoded(Protocol):
    def tokens_by_document(self) -> list[int]: ...


Encoded = TypeVar("Encoded", bound=_Encoded)


@dataclasses.dataclass(frozen=True)
class Tally:
    """Counts documents and their tokens.

    Attributes:
      counts: Takes the figures.
      record_copies: How often each record is written.
      by_group: Whether each group's training tokens are counted too.
    """

    counts: Counts
    record_copies: int = 1
    by_group: bool = False

    def add_text(self, batch: TextBatch, unknown_tokens: int, tokenizer: Tokenizer) -> None:
        """Counts its bytes by group, and those that became unknown tokens."""
        texts_by_group = {"": batch.texts}
        if self.by_group:
            texts_by_group = defaultdict(list)
            for assigned, own in zip(batch.documents, batch.texts, strict=True):
                texts_by_group[assigned.document.group].append(own)
        self.counts.unknown_tokens += unknown_tokens
        for group, texts in texts_by_group.items():
            text = b"".join(map(str.encode, texts))
            self.counts.text_bytes += len(text)
            self.counts.group_bytes[group] += len(text)
            if unknown_tokens and (unknown_bytes := tokenizer.unknown_bytes(text)):
                self.counts.unknown_bytes[group] += unknown_bytes

    def add(self, documents: list[Assigned], tokens_by_document: list[int]) -> None:
        counts = self.counts
        # Summed by kind first: a plain dict is far quicker than the counters.
        tokens_by_kind: dict[tuple[str, int, str], int] = defaultdict(int)
        for (document, split, _, copies), tokens in zip(documents, tokens_by_document, strict=True):
            if tokens:
                tokens_by_kind[split, copies, document.group] += tokens
            else:
                counts.drop("document with no tokens")
        counts.documents += len(documents) - tokens_by_document.count(0)
        for (split, copies, group), tokens in tokens_by_kind.items():
            written = tokens * copies * self.record_copies
            counts.tokens_read += tokens
            counts.tokens_repeated += written - tokens
            counts.tokens[split] += written
            if self.by_group and split == "train":
                counts.group_tokens[group] += written


def encode_documents(
    documents: list[Assigned], encode: Callable[[TextBatch], Encoded], tally: Tally
) -> Iterator[Encoded]:
    """Encodes documents in order: short ones together, and a long one's chunks one at a time."""
    for run in _up_to_each_long_document(documents):
        encoded = encode(TextBatch(run, [assigned.document.text for assigned in run]))
        tokens = encoded.tokens_by_document()
        yield encoded
        for chunk in run[-1].document.rest:
            encoded = encode(TextBatch(run[-1:], [chunk], continues=tokens[-1] > 0))
            tokens[-1] += sum(encoded.tokens_by_document())
            yield encoded
        tally.add(run, tokens)


def _up_to_each_long_document(documents: list[Assigned]) -> list[list[Assigned]]:
    ends = {index + 1 for index, assigned in enumerate(documents) if assigned.document.rest}
    boundaries = sorted({0, *ends, len(documents)})
    return [documents[start:end] for start, end in itertools.pairwise(boundaries)]


def tokenise(
    documents: list[Assigned], tokenizer: Tokenizer, vocabulary: Vocabulary, tally: Tally
) -> Iterator[TokenBatch]:
    """Ids of the vocabulary's narrowest type, none of them special."""

    def encode(batch: TextBatch) -> TokenBatch:
        encoded = tokenizer.encode(batch.texts)
        if vocabulary.any_special(encoded.ids):
            encoded = tokenizer.escape_special_tokens(encoded, vocabulary)
        ids, offsets = encoded
        tally.add_text(batch, vocabulary.count_unknown(ids), tokenizer)
        return TokenBatch(batch.documents, ids.astype(vocabulary.dtype), offsets, batch.continues)

    return encode_documents(documents, encode, tally)
