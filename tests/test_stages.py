"""Seeded property tests of packing, masking, the shuffle and the planner."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

from prep.engine import shuffle
from prep.records import names as layout
from prep.sources import units
from prep.sources.model import File
from prep.storage.entry import Entry
from prep.tokenizers import vocabulary as v
from prep.transforms.masking import Masker
from prep.transforms.packing import Packer
from tests.support.builds import assert_contract

PAD, CLS, SEP, MASK, UNK, WORD, INNER, STOP = 0, 1, 2, 3, 4, 5, 6, 7
TRAITS = [v.SPECIAL | v.RESERVED] * 4 + [v.RESERVED, v.STARTS_WORD, 0, v.ENDS_SENTENCE]
TRAITS += [v.STARTS_WORD] * 200
VOCABULARY = v.Vocabulary(PAD, CLS, SEP, MASK, UNK, bytes(TRAITS), b"\1" * len(TRAITS))
IDS = {"pad": PAD, "cls": CLS, "sep": SEP, "mask": MASK}


def pack(packing, capacity, documents):
    packer = Packer(packing, capacity, VOCABULARY)
    rows = [row for ids in documents for row in packer.add(np.array(ids, np.uint16))]
    return [row.tolist() for row in (*rows, *packer.finish())]


def test_the_example_in_the_packers_docstring():
    a, b, c, d, e, f, g, h = range(10, 18)
    documents = [[a, b, c, d], [e, f, g], [h]]
    assert pack("full", 6, documents) == [[a, b, c, d], [e, f, g, SEP, h]]
    assert pack("document", 6, documents) == documents
    assert pack("best_fit", 6, documents) == [[a, b, c, d, SEP, h], [e, f, g]]


def test_a_cut_prefers_a_sentence_end_then_a_word_start():
    word = [WORD, INNER, INNER]
    assert len(pack("full", 200, [word * 64 + [STOP] + word * 20])[0]) == 193
    assert len(pack("full", 200, [word * 30 + [STOP] + word * 60])[0]) == 199
    assert len(pack("full", 200, [[WORD] + [INNER] * 300])[0]) == 200


@pytest.mark.parametrize("packing", ["full", "document", "best_fit"])
def test_packing_keeps_every_token_and_its_own_rule(packing):
    for seed in range(150):
        rng = random.Random(seed)
        capacity = rng.choice([6, 7, 30, 126])
        sizes = [
            rng.choice([1, 2, capacity - 1, capacity, capacity + 1, rng.randint(1, 5 * capacity)])
            for _ in range(20)
        ]
        documents = [
            rng.choices([WORD, INNER, STOP, 10 + n], k=size) for n, size in enumerate(sizes)
        ]
        rows = pack(packing, capacity, documents)
        assert all(0 < len(row) <= capacity and SEP not in (row[0], row[-1]) for row in rows)
        written, read = (
            [i for row in rows for i in row if i != SEP],
            list(itertools.chain(*documents)),
        )
        assert sorted(written) == sorted(read) if packing == "best_fit" else written == read
        stretches = Counter(
            tuple(g) for row in rows for k, g in itertools.groupby(row, SEP.__eq__) if not k
        )
        if packing != "full":
            assert Counter(tuple(d) for d in documents if len(d) <= capacity) <= stretches
        assert packing != "document" or stretches.total() == len(rows)


def random_rows(rng, count, length, longest_word):
    rows = np.zeros((count, length), np.int32)
    for row in rows:
        body = []
        while len(body) < length:
            body += [WORD] + [INNER] * rng.randrange(longest_word) + [SEP] * (rng.random() < 0.1)
        body = body[: rng.choice([length - 2, rng.randint(1, length - 2)])]
        body = [CLS, *body[: -1 if body[-1] == SEP else None], SEP]
        row[: len(body)] = body
    return rows


def mask(rows, predictions, probability=0.15, mode="word", seed=0):
    masker = Masker(VOCABULARY, rows.shape[1], predictions, probability, mode)
    masked = masker(tf.constant(rows, tf.int32), tf.constant([1, seed], tf.int64))
    return {name: value.numpy() for name, value in masked.items()}


@pytest.mark.parametrize("mode", ["word", "token", "span"])
def test_masking_keeps_the_contract_and_the_budget(mode):
    for seed in range(40):
        rng = random.Random(seed)
        length, probability = rng.choice([8, 33, 128]), rng.choice([0.01, 0.15, 0.4, 1])
        predictions, longest = rng.choice([1, 5, length // 4, length]), rng.choice([1, 3, 12])
        rows = random_rows(rng, 40, length, longest)
        batch = mask(rows, predictions, probability, mode, seed)
        assert_contract(batch, None if mode == "token" else VOCABULARY.having(v.STARTS_WORD), **IDS)
        budget = np.clip(np.round(probability * (rows > MASK).sum(axis=1)), 1, predictions)
        taken = batch["masked_lm_weights"].sum(axis=1)
        if mode == "token" or longest == 1:
            assert (taken <= budget).all() and (taken == budget).mean() >= 0.95
        else:  # Only a single word may exceed the budget, where none fits it.
            words = (batch["masked_lm_ids"] == WORD).sum(axis=1)
            assert ((taken <= budget) | (words == 1)).all()


@pytest.mark.parametrize("mode", ["word", "span"])
def test_every_position_is_as_likely_and_the_shares_are_80_10_10(mode):
    rows = np.tile([CLS, *[WORD] * 126, SEP], (4000, 1))
    batch = mask(rows, 19, mode=mode)
    positions = batch["masked_lm_positions"]
    hits = np.bincount(positions.ravel())[1:]
    assert abs(hits / hits.mean() - 1).max() < 0.17
    shown = np.take_along_axis(batch["input_ids"], positions, 1)
    assert (shown == MASK).mean() == pytest.approx(0.8, abs=0.01)
    assert (shown == WORD).mean() == pytest.approx(0.1, abs=0.01)
    assert shown[shown != MASK].min() > UNK
    adjacent = (np.diff(positions) == 1).mean()
    assert adjacent > 0.6 if mode == "span" else adjacent < 0.2


def test_a_word_of_nine_pieces_is_masked_piece_by_piece_and_one_of_eight_whole():
    for pieces, whole in ((8, True), (9, False)):
        rows = np.tile([CLS, *([WORD] + [INNER] * (pieces - 1)) * 12, SEP], (50, 1))
        taken = mask(rows, 40)["masked_lm_weights"].sum(axis=1)
        assert (taken == (8 if whole else 16)).all()


def test_one_seeded_output_is_pinned():
    """If this changes, so do the bytes of every dataset."""
    batch = mask(np.array([[CLS, *range(10, 30), SEP, PAD, PAD]]), 4, seed=7)
    assert batch["masked_lm_positions"].tolist() == [[3, 10, 17, 0]]


def test_key_ranges_of_runs_are_the_sorted_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "_RANGE_BYTES", 300)
    monkeypatch.setattr(shuffle, "_READ_BYTES", 2000)
    for seed in range(20):
        rng, runs, everything = random.Random(seed), [], []
        for number in range(rng.randint(1, 6)):
            payloads = [rng.randbytes(rng.randint(0, 90)) for _ in range(rng.randint(1, 200))]
            edges = [0, shuffle.KEYS - 1, shuffle.KEYS // 2, shuffle.KEYS // 3]
            keys = [rng.choice([rng.getrandbits(64)] * 20 + edges) for _ in payloads]
            everything += (rows := sorted(shuffle.keyed(payloads, keys)))
            runs.append(shuffle.Run(f"{tmp_path}/{seed}-{number}", sum(map(len, rows))))
            shuffle.write(runs[-1], rows)
        parts = rng.randint(1, 9)
        assert [r for p in range(parts) for r in shuffle.read(runs, p, parts)] == sorted(everything)


def planned(sizes, name="{}.txt"):
    return units.plan([File(Entry(name.format(i), n), name.format(i)) for i, n in enumerate(sizes)])


def test_units_cover_each_byte_once():
    rng = random.Random(0)
    sizes = [int(10 ** rng.uniform(0, 8)) for _ in range(300)]
    reached = Counter()
    for part in (part for unit in planned(sizes) for part in unit.parts):
        assert part.start == reached[part.file.name] < part.end
        reached[part.file.name] = part.end
    assert list(reached.values()) == sizes
    assert len(planned([1000] * 30_000)) < 12 and len(planned([10**9], "{}.txt.gz")) == 1


def test_a_terabyte_plans_and_shuffles_within_bounds(inline, tmp_path, monkeypatch):
    """The real planner and stages, on units and runs that exist only as sizes."""
    import prep
    from prep.counts import Counts
    from prep.engine import stages
    from prep.engine.job import Job
    from prep.runners.workspace import Workspace

    plan = planned([10**9] * 1000)
    assert len(plan) == 15_000 and max(unit.size for unit in plan) <= units.LARGEST_UNIT
    runs = [shuffle.Run(f"{tmp_path}/{u.index}-{n}", 18_300_000) for u in plan for n in range(2)]
    tasks = []
    monkeypatch.setattr(inline, "run", lambda given, _: tasks.extend(given) or ())
    workspace = Workspace(str(tmp_path), inline, progress=False)
    merged = stages.merge_all("train", runs, workspace)
    assert len(merged) == len(tasks) == 509
    assert sum(run.size for run in merged) == sum(run.size for run in runs)
    assert max(run.file_size - run.size for run in merged) < 2 << 20

    tasks.clear()
    records = 545_000_000
    counts = Counts(records=Counter(train=records), positions=Counter(train=505 * records))
    job = Job(prep.Config(), str(tmp_path))
    spilled = stages.Spilled(job, VOCABULARY, {"train": merged}, counts)
    list(stages.gather_all(spilled, workspace, "out", bool))
    assert len({task.receipt_path for task in tasks}) == 12_140
    assert sum(task.size for task in tasks) == records

    spans = []
    monkeypatch.setattr(shuffle, "_between", lambda run, low, high: spans.append((low, high)) or [])
    for part in (0, 1):
        list(shuffle.read(merged, part, len(tasks)))
    steps = sorted(set(spans))
    assert steps[0][0] == 0 and all(a[1] == b[0] for a, b in itertools.pairwise(steps))
    held = max(high - low for low, high in steps) / shuffle.KEYS * sum(run.size for run in merged)
    assert held <= 24 << 20
    assert layout.is_shard(layout.shard_name("train", 7, 121_440))
