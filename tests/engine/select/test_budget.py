import numpy as np
import pytest

import prep
from prep.dataset import funnel_report
from prep.engine.shuffle import scatter
from tests.support import text
from tests.support.builds import text_counts

DOCUMENTS = [f"{n} {limit}" for n, limit in enumerate(text.documents(2000, sentences=(1, 4)))]


def numbers(built):
    return [int(document.split()[0]) for document in built.kept]


@pytest.mark.parametrize(
    "options",
    [
        {"format": "tokens"},
        {"format": "tokens", "packing": "best_fit", "dupe_factor": 3},
        {"format": "tokens", "dedup": "exact", "min_words": 10, "test_fraction": 0.3},
        {"format": "tokens", "tokenizer": None},
    ],
    ids=str,
)
@pytest.mark.parametrize("budget", [3000, 20_000])
def test_the_rows_hold_just_under_the_budget(build, saved, options, budget):
    built = build(saved(DOCUMENTS), max_tokens=budget, **options)
    assert 0.97 * budget <= text_counts(built.rows()).total() <= budget
    assert not list(funnel_report.budget_warnings(built.manifest.counts, budget))


def test_the_sample_is_seeded_uniform_and_of_whole_documents(curate, saved, small_units, model):
    path = saved(DOCUMENTS[:1000])
    first, again, other = (curate(path, max_tokens="20k", random_seed=seed) for seed in (0, 0, 1))
    assert first.kept == again.kept != other.kept
    assert set(first.kept) < set(DOCUMENTS) and len(set(first.kept)) == len(first.kept)
    assert 19_400 <= sum(map(len, text.processor(model).encode(first.kept))) <= 20_000
    by_fifth = np.bincount(np.array(numbers(first)) // 200)
    assert by_fifth == pytest.approx([by_fifth.mean()] * 5, rel=0.3)
    assert np.mean([*map(len, first.kept)]) == pytest.approx(
        np.mean([*map(len, DOCUMENTS)]), rel=0.1
    )


@pytest.mark.parametrize("temperature", [1, 3])
def test_the_mixture_keeps_its_shares(build, saved, temperature):
    inputs = [prep.Source(saved(DOCUMENTS[:1800]), 0.7), prep.Source(saved(DOCUMENTS[1800:]), 2.5)]

    def shares(**options):
        built = build(inputs, format="tokens", temperature=temperature, **options)
        tokens = built.manifest.counts.group_tokens
        return {name: count / tokens.total() for name, count in tokens.items()}

    assert shares(max_tokens=10_000) == pytest.approx(shares(), abs=0.015)


def test_the_held_out_split_is_untouched(curate, saved):
    path = saved(DOCUMENTS)
    whole, cut = (curate(path, test_fraction=0.1, max_tokens=limit) for limit in (None, 2000))
    assert sorted(cut.texts("test")) == sorted(whole.texts("test"))


def test_a_small_corpus_is_used_whole_and_says_so(curate, saved, caplog):
    assert curate(saved(DOCUMENTS[:50]), max_tokens="1B").kept == sorted(DOCUMENTS[:50])
    assert "The corpus is too small for max_tokens" in caplog.text


def test_a_budget_below_the_number_of_copies_is_not_taken_for_none(build, saved):
    with pytest.raises(prep.DataError, match="less than any one training document"):
        build(saved(DOCUMENTS), max_tokens=1, dupe_factor=2)


def test_documents_too_long_for_the_budget(build, saved, caplog):
    path = saved(" ".join(DOCUMENTS[n : n + 20]) for n in (0, 20, 40))
    with pytest.raises(prep.DataError, match="less than any one training document"):
        build(path, format="tokens", max_tokens=50)
    whole = build(path, format="tokens").manifest.counts.tokens["train"]
    assert build(path, format="tokens", max_tokens=whole // 2).manifest.counts.documents == 1
    assert "no other whole document fits" in caplog.text


def test_a_small_budget_tokenises_little(build, saved, monkeypatch):
    seen, real = [], scatter.tokenise
    monkeypatch.setattr(
        scatter, "tokenise", lambda batch, *rest: seen.extend(batch) or real(batch, *rest)
    )
    build(saved(DOCUMENTS * 10), format="tokens", max_tokens=5000)
    assert 0 < len(seen) < len(DOCUMENTS)


@pytest.mark.parametrize(
    ("value", "tokens"), [("10B", 10**10), ("1.5m", 1_500_000), (2e9, 2 * 10**9), ("1,000", 1000)]
)
def test_how_a_budget_is_spelt(value, tokens):
    assert prep.Config(max_tokens=value).max_tokens == tokens


@pytest.mark.parametrize("value", [0, -1, 1.5, "1,5M", "10GB", True])
def test_what_is_no_budget(value):
    with pytest.raises(prep.UsageError, match="max_tokens must be a whole number"):
        prep.Config(max_tokens=value)
