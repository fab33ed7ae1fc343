"""Small inputs for testing one step alone."""

import dataclasses

import numpy as np

from prep.corpus.assigned import Assigned, AssignedBatch
from prep.corpus.batches import Batch
from prep.corpus.document import Document, as_json
from prep.corpus.origin import Origin
from prep.inputs.files import File
from prep.rows.tokenise import TokenBatch
from prep.storage.entry import Entry
from prep.tokenizers import traits
from prep.tokenizers.vocabulary import Vocabulary

PAD, CLS, SEP, MASK, UNK, WORD, INNER, STOP, UNSPACED_STOP, BYTE = range(10)
_TRAITS = [traits.SPECIAL | traits.RESERVED] * 4
_TRAITS += [traits.RESERVED, traits.STARTS_WORD, 0, traits.ENDS_SENTENCE]
_TRAITS += [traits.ENDS_UNSPACED_SENTENCE, traits.INSIDE_CHARACTER | traits.RESERVED]
_TRAITS += [traits.STARTS_WORD] * 200  # Every id from 10 on is a word.
VOCABULARY = Vocabulary(PAD, CLS, SEP, MASK, UNK, bytes(_TRAITS), b"\1" * len(_TRAITS))
CAUSAL_VOCABULARY = dataclasses.replace(VOCABULARY, bos=CLS, eos=SEP)
SPECIAL_IDS = {"pad": PAD, "cls": CLS, "sep": SEP, "mask": MASK}


def document(text="", *rest, number=0, language=None, **file_fields):
    file = File(Entry("a.txt", 1), "a.txt", **file_fields)
    return Document(Origin(file, "", "line", language=language), number, text, rest)


def assigned(text="", *rest, number=0, split="train", copies=1, **fields):
    return Assigned(document(text, *rest, number=number, **fields), split, copies, copies)


def batch(*documents):
    return Batch.from_documents(documents)


def assigned_batch(rows):
    documents, *columns = zip(*rows, strict=True)
    return AssignedBatch(batch(*documents), *map(list, columns))


def token_batch(documents, first_number=0, continues=False, split="train", copies=1):
    """From a list of ids for each document."""
    count = len(documents)
    owners = [as_json(document(number=first_number + n).id) for n in range(count)]
    ids = np.array([index for own in documents for index in own], VOCABULARY.dtype)
    offsets = np.cumsum([0, *map(len, documents)])
    return TokenBatch(owners, [split] * count, [copies] * count, ids, offsets, False, continues)
