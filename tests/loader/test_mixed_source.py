"""`prep.data_source` on several datasets."""

import pickle
from collections import Counter

import pytest

import prep
from tests.support import text


def rows(source):
    return [source[number]["input_ids"].tobytes() for number in range(len(source))]


@pytest.fixture
def folders(build):
    return [build(text.corpus(40, seed), objective="causal").folder for seed in (1, 2)]


def test_the_shares_hold_throughout_and_no_record_is_left_out(folders):
    first, second = (set(rows(prep.data_source(folder))) for folder in folders)
    source = prep.data_source(folders, weights=[3, 1])
    mixed = rows(source)
    assert set(mixed) == first | second and rows(pickle.loads(pickle.dumps(source))) == mixed
    for part in (mixed, mixed[:40], mixed[-40:]):
        assert sum(row in first for row in part) / len(part) == pytest.approx(0.75, abs=0.03)


def test_with_no_weights_each_record_is_there_once(folders):
    alone = [row for folder in folders for row in rows(prep.data_source(folder))]
    assert Counter(rows(prep.data_source(folders))) == Counter(alone)


def test_a_record_that_repeats_has_new_masks_and_so_has_a_new_epoch(build):
    folders = [build(text.corpus(count, count), format="tokens").folder for count in (3, 60)]
    source = prep.data_source(folders, weights=[1, 1])
    before = rows(source)
    source.set_epoch(1)
    assert len(set(before)) > 0.9 * len(before) and rows(source) != before


def test_datasets_that_do_not_fit_are_refused(build, folders):
    other = build(text.corpus(5), objective="causal", max_encoder_length=32).folder
    with pytest.raises(prep.UsageError, match="length"):
        prep.data_source([folders[0], other])


def test_a_masked_dataset_repeats_with_new_masks(build):
    folders = [build(text.corpus(count), format="masked").folder for count in (5, 60)]

    def masked(source):
        return [record["input_ids"].tobytes() for record in source]

    stored = {row for folder in folders for row in masked(prep.data_source(folder))}
    mixed = masked(prep.data_source(folders, weights=[1, 1]))
    assert len(stored) < len(set(mixed)) == len(mixed) and stored <= set(mixed)
    assert set(masked(prep.data_source(folders, weights=[1, 1], remask=False))) == stored
