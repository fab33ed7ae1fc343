"""Documents to ids. A long one is tokenised a chunk at a time, and counted as a whole."""

import dataclasses
import itertools
import operator
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, TypeVar

from prep.corpus import batches
from prep.counts import Counts
from prep.rows import indentation
from prep.selection.splits import AssignedBatch
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Ids, Vocabulary


class TextBatch(NamedTuple):
    """Text to tokenise, one for each document.

    Attributes:
      assigned: Whose text it is. A long document is alone.
      texts: A document's text, or a chunk of it.
      continues: Whether the one document here has tokens in the batch before.
    """

    assigned: AssignedBatch
    texts: list[str]
    continues: bool = False


class TokenBatch(NamedTuple):
    """A `TextBatch` as ids. Document i has `ids[offsets[i]:offsets[i+1]]`.

    Attributes:
      documents: Each one's id, as JSON.
      splits, copies: Each one's.
      ids, offsets: Their tokens.
      is_long: Whether it is a chunk of a document that has several.
      continues: As in a `TextBatch`.
    """

    documents: list[bytes]
    splits: list[str]
    copies: list[int]
    ids: Ids
    offsets: list[int]
    is_long: bool = False
    continues: bool = False

    def tokens_by_document(self) -> list[int]:
        return list(map(operator.sub, self.offsets[1:], self.offsets))


class _Encoded(Protocol):
    def tokens_by_document(self) -> list[int]: ...


Encoded = TypeVar("Encoded", bound=_Encoded)


def stretches(*columns: list) -> Iterator[slice]:
    """The runs of places over which no column changes: [a, a, b] -> 0:2, 2:3."""
    bounds = {0, len(columns[0])}
    for column in columns:
        if column and column.count(column[0]) < len(column):
            bounds.update(
                itertools.compress(itertools.count(1), map(operator.ne, column[1:], column))
            )
    return itertools.starmap(slice, itertools.pairwise(sorted(bounds)))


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

    def _groups(self, assigned: AssignedBatch) -> list[str]:
        return batches.groups(assigned.documents) if self.by_group else [""] * len(assigned)

    def add_text(self, batch: TextBatch, unknown_tokens: int, tokenizer: Tokenizer) -> None:
        """Counts its bytes by group, and those that the tokenizer loses."""
        documents = batch.assigned.documents
        flattened = indentation.flattened_bytes(documents, batch.texts, tokenizer)
        self.counts.flattened_code_bytes += flattened
        subgroups = batches.narrowest_groups(documents)
        for place, vote in indentation.code_votes(documents, batch.texts, tokenizer):
            self.counts.code_votes[subgroups[place]] += vote
        texts_by_group: dict[tuple[str, str], list[str]] = defaultdict(list)
        for alike in stretches(subgroups):
            group = documents[alike.start].group
            texts_by_group[group, subgroups[alike.start]] += batch.texts[alike]
        self.counts.unknown_tokens += unknown_tokens
        for (group, subgroup), texts in texts_by_group.items():
            text = b"".join(map(str.encode, texts))
            self.counts.text_bytes += len(text)
            self.counts.group_bytes[group] += len(text)
            self.counts.subgroup_bytes[subgroup] += len(text)
            if unknown_tokens and (unknown_bytes := tokenizer.unknown_bytes(text)):
                self.counts.unknown_bytes[group] += unknown_bytes
                self.counts.subgroup_unknown_bytes[subgroup] += unknown_bytes

    def add(self, assigned: AssignedBatch, tokens_by_document: list[int]) -> None:
        counts, groups = self.counts, self._groups(assigned)
        if empty := tokens_by_document.count(0):
            counts.drop("document with no tokens", empty)
        counts.documents += len(assigned) - empty
        counts.add_lengths(tokens_by_document)
        for alike in stretches(assigned.splits, assigned.copies, groups):
            first, tokens = alike.start, sum(tokens_by_document[alike])
            if not tokens:
                continue
            split, written = assigned.splits[first], tokens * assigned.copies[first]
            written *= self.record_copies
            counts.tokens_read += tokens
            counts.tokens_repeated += written - tokens
            counts.tokens[split] += written
            if self.by_group and split == "train":
                counts.group_tokens[groups[first]] += written


def encode_documents(
    assigned: AssignedBatch, encode: Callable[[TextBatch], Encoded], tally: Tally
) -> Iterator[Encoded]:
    """Encodes documents in order: short ones together, and a long one's chunks one at a time."""
    for some in _with_long_documents_apart(assigned):
        encoded = encode(TextBatch(some, batches.texts(some.documents)))
        tokens = encoded.tokens_by_document()
        yield encoded
        for chunk in some.documents[0].rest:
            encoded = encode(TextBatch(some, [chunk], continues=tokens[0] > 0))
            tokens[0] += sum(encoded.tokens_by_document())
            yield encoded
        tally.add(some, tokens)


def _with_long_documents_apart(assigned: AssignedBatch) -> list[AssignedBatch]:
    long_places = batches.long_places(assigned.documents)
    if not long_places:
        return [assigned] if assigned else []
    each = list(assigned)
    bounds = sorted({0, *long_places, *(place + 1 for place in long_places), len(each)})
    return [AssignedBatch.of(each[start:end]) for start, end in itertools.pairwise(bounds)]


def tokenise(
    assigned: AssignedBatch, tokenizer: Tokenizer, vocabulary: Vocabulary, tally: Tally
) -> Iterator[TokenBatch]:
    """Ids of the vocabulary's narrowest type, none of them special."""

    def encode(batch: TextBatch) -> TokenBatch:
        encoded = tokenizer.encode(batch.texts)
        if vocabulary.any_special(encoded.ids):
            encoded = tokenizer.escape_special_tokens(encoded, vocabulary)
        ids, some = encoded.ids.astype(vocabulary.dtype), batch.assigned
        tally.add_text(batch, vocabulary.count_unknown(ids), tokenizer)
        return TokenBatch(
            batches.json_ids(some.documents),
            some.splits,
            some.copies,
            ids,
            encoded.offsets,
            is_long=bool(some.documents[0].rest),
            continues=batch.continues,
        )

    return encode_documents(assigned, encode, tally)
