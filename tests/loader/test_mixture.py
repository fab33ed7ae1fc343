import itertools
from collections import Counter

import numpy as np
import pytest

import prep
from tests.support import text
from tests.support.builds import restored


@pytest.fixture
def pair(build):
    first = build(text.corpus(40), format="tokens")
    return first, build(text.corpus(90, seed=1), format="masked")


def folders(pair):
    return [built.folder for built in pair]


def rows_of(batches):
    rows = (row for batch in batches.as_numpy_iterator() for row in restored(batch).tolist())
    return [tuple(row) for row in rows if any(row)]


@pytest.mark.parametrize("weights", [[3, 1], np.array([0.1, 0.9]), None, [1, 0]])
def test_rows_come_in_their_shares(pair, weights):
    rows = rows_of(prep.load(folders(pair), batch_size=100, weights=weights).take(40))
    first, second = (set(map(tuple, built.rows().tolist())) for built in pair)
    share = np.divide(*np.cumsum([len(first), len(second)] if weights is None else weights))
    assert np.mean([row in first for row in rows]) == pytest.approx(share, abs=0.025)
    assert first <= set(rows) <= first | second


def test_hosts_share_each_dataset(pair):
    everything = Counter(tuple(row) for built in pair for row in built.rows().tolist())
    hosts = [{"num_hosts": 3, "host_index": index, "weights": [3, 1]} for index in range(3)]
    passes = [prep.load(folders(pair), batch_size=5, training=False, **host) for host in hosts]
    assert Counter(row for batches in passes for row in rows_of(batches)) == everything
    assert len({len(list(batches)) for batches in passes}) == 1
    for host, batches in zip(hosts, passes, strict=True):
        assert set(rows_of(prep.load(folders(pair), **host).take(30))) == set(rows_of(batches))


def test_it_is_seeded(build, pair):
    paths = [*folders(pair), build(text.corpus(30), file_format="parquet").folder]

    def iterator(seed=0):
        return iter(prep.load(paths, seed=seed, weights=[3, 1, 1], shuffle_buffer=16))

    def take(batches, count):
        return [batch["input_ids"].numpy().tolist() for batch in itertools.islice(batches, count)]

    assert take(iterator(), 5) == take(iterator(), 5) != take(iterator(seed=1), 5)


@pytest.mark.parametrize(
    ("options", "trait"),
    [
        ({"objective": "causal"}, "objective"),
        ({"tokenizer": None}, "vocabulary"),
        ({"max_encoder_length": 32}, "max_encoder_length"),
        ({"max_predictions_per_seq": 12}, "max_predictions_per_seq"),
    ],
)
def test_unlike_datasets_are_refused(build, options, trait):
    paths = [
        build(text.corpus(20), format="tokens", **overrides).folder for overrides in ({}, options)
    ]
    with pytest.raises(prep.UsageError, match=f"differ in their {trait}"):
        prep.load(paths)


@pytest.mark.parametrize(
    "options",
    [{"weights": weights} for weights in ([1], [0, 0], [1, -1], [1, "x"])]
    + [{"weights": [1, 1], "epochs": 1}],
)
def test_weights_that_cannot_hold(pair, options):
    with pytest.raises(prep.UsageError, match="weights"):
        prep.load(folders(pair), **options)


def test_a_path_that_is_no_dataset_is_named(pair, tmp_path):
    with pytest.raises(prep.UsageError, match="typo is no built dataset"):
        prep.load([pair[0].folder, tmp_path / "typo"])
