import itertools
import json
import tracemalloc
from collections import Counter, defaultdict, deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prep.corpus.document import DocumentId
from prep.rows.packing import Packer, PackSettings
from tests.support.steps import (
    BYTE,
    INNER,
    SEP,
    STOP,
    UNSPACED_STOP,
    VOCABULARY,
    WORD,
    token_batch,
)

PACKINGS = ["full", "document", "best_fit"]


def packed(packing, capacity, *batches):
    """Each row as (ids, split, the numbers of its documents)."""
    packer = Packer(PackSettings(packing, capacity + 2), VOCABULARY)
    made = [row for batch in batches for row in packer.add(batch)] + list(packer.finish())
    return [
        (
            np.frombuffer(body, VOCABULARY.dtype).tolist(),
            split,
            [DocumentId(*json.loads(document)).number for document in documents],
        )
        for split, (body, documents) in made
    ]


def pack(packing, capacity, documents):
    return [ids for ids, _, _ in packed(packing, capacity, token_batch(documents))]


def spans(row):
    return [tuple(span) for is_sep, span in itertools.groupby(row, SEP.__eq__) if not is_sep]


def test_the_example_in_the_docstring():
    a, b, c, d, e, f, g, h = range(10, 18)
    documents = [[a, b, c, d], [e, f, g], [h]]
    assert pack("full", 6, documents) == [[a, b, c, d], [e, f, g, SEP, h]]
    assert pack("document", 6, documents) == documents
    assert pack("best_fit", 6, documents) == [[a, b, c, d, SEP, h], [e, f, g]]


THREE = [WORD, INNER, INNER]


@pytest.mark.parametrize(
    ("ids", "size"),
    [
        pytest.param(THREE * 64 + [STOP] + THREE * 20, 193, id="a sentence end within reach"),
        pytest.param(THREE * 62 + [STOP] + THREE * 20, 199, id="or else a word start"),
        pytest.param([INNER] * 194 + [UNSPACED_STOP] + [INNER] * 20, 195, id="a CJK full stop"),
        pytest.param([INNER] * 199 + [BYTE] * 2 + [INNER], 198, id="or else a character's start"),
        pytest.param([BYTE] * 300, 200, id="or else anywhere"),
    ],
)
def test_where_a_row_is_cut(ids, size):
    assert len(pack("full", 200, [ids])[0]) == size


@st.composite
def corpora(draw):
    capacity = draw(st.sampled_from([6, 7, 30]))
    sizes = st.sampled_from([1, 2, capacity - 1, capacity, capacity + 1]) | st.integers(0, 99)
    rng = draw(st.randoms(use_true_random=True))
    return capacity, [
        rng.choices([WORD, INNER, STOP, 10 + number], k=size)
        for number, size in enumerate(draw(st.lists(sizes, min_size=1, max_size=20)))
    ]


@pytest.mark.parametrize("packing", PACKINGS)
@given(corpus=corpora())
def test_rows_fit_and_each_span_is_traced_to_its_document(packing, corpus):
    capacity, documents = corpus
    rebuilt = defaultdict(list)
    for row, _, numbers in packed(packing, capacity, token_batch(documents)):
        assert 0 < len(row) <= capacity and SEP not in (row[0], row[-1])
        for number, span in zip(numbers, spans(row), strict=True):
            rebuilt[number] += span
    assert [rebuilt[number] for number in range(len(documents))] == documents


@pytest.mark.parametrize("packing", ["document", "best_fit"])
@given(corpus=corpora())
def test_a_document_that_fits_is_not_cut(packing, corpus):
    capacity, documents = corpus
    written = Counter(span for row in pack(packing, capacity, documents) for span in spans(row))
    assert Counter(tuple(ids) for ids in documents if 0 < len(ids) <= capacity) <= written


@given(corpus=corpora())
def test_document_packing_never_joins_two(corpus):
    assert not any(SEP in row for row in pack("document", *corpus))


@pytest.mark.parametrize("packing", PACKINGS)
@given(corpus=corpora(), cut=st.integers(1, 99))
def test_neither_batches_nor_chunks_show_in_the_rows(packing, corpus, cut):
    capacity, documents = corpus
    batches = []
    for number, ids in enumerate(documents):
        batches.append(token_batch([ids[:cut]], number))
        batches.append(token_batch([ids[cut:]], number, continues=True))
    assert packed(packing, capacity, *batches) == packed(packing, capacity, token_batch(documents))


def test_splits_and_copies_never_share_a_row():
    batches = token_batch([[10], [11]], copies=2), token_batch([[12]], 2, split="test")
    assert packed("full", 20, *batches) == [
        ([10, SEP, 11], "train", [0, 1]),
        ([10, SEP, 11], "train", [0, 1]),
        ([12], "test", [2]),
    ]


@pytest.mark.parametrize("packing", PACKINGS)
@given(corpus=corpora(), copies=st.lists(st.integers(1, 5), min_size=20, max_size=20))
def test_each_copy_is_written_whole_and_in_rows_of_its_own(monkeypatch, packing, corpus, copies):
    monkeypatch.setattr("prep.rows.best_fit._POOL_DOCUMENTS", 8)
    capacity, documents = corpus
    batches = [token_batch([ids], n, copies=copies[n]) for n, ids in enumerate(documents)]
    written = defaultdict(Counter)
    for row, _, numbers in packed(packing, capacity, *batches):
        assert 0 < len(row) <= capacity and len(set(numbers)) == len(numbers)
        for number, span in zip(numbers, spans(row), strict=True):
            written[number].update(span)
    assert all(written[n] == Counter(ids * copies[n]) for n, ids in enumerate(documents))


@pytest.mark.parametrize("packing", ["full", "best_fit"])
def test_the_copies_of_a_short_document_share_rows_with_others(packing):
    batches = token_batch([[10]], copies=50), token_batch([[WORD] * 7] * 400, 1)
    rows = [row for row, _, _ in packed(packing, 41, *batches)]
    assert sum(10 in row for row in rows) == 50
    assert sum(map(len, rows)) > 0.9 * 41 * len(rows)


def test_the_copies_of_a_document_in_chunks_are_each_whole():
    first = token_batch([[10] * 7], 1, copies=2)._replace(is_long=True)
    second = token_batch([[11] * 3], 1, copies=2, continues=True)
    rows = packed("full", 6, token_batch([[12]]), first, second, token_batch([[13]], 2))
    expected = [[10] * 6] * 2 + [[10, 11, 11, 11]] * 2 + [[12, SEP, 13]]
    assert [row for row, _, _ in rows] == expected


@pytest.mark.slow
@pytest.mark.parametrize("packing", PACKINGS)
def test_memory_does_not_grow_with_the_copies(monkeypatch, packing):
    monkeypatch.setattr("prep.rows.best_fit._POOL_DOCUMENTS", 500)

    def peak(copies):
        packer = Packer(PackSettings(packing, 64), VOCABULARY)
        batch = token_batch([[WORD]] * 500, copies=copies)
        tracemalloc.start()
        deque(itertools.chain(packer.add(batch), packer.finish()), maxlen=0)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(40) < 2 * peak(2)
