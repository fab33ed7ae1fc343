"""Weights and temperature, through a whole build."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import prep
from prep.engine.select import mixing
from tests.support import text
from tests.support.files import jsonl
from tests.support.text import processor

WEIGHTS = {"rare": 0.3, "plain": 1, "common": 2.5}
OPTIONS = {"format": "text", "test_fraction": 0.1, "max_encoder_length": 128}


@pytest.fixture
def sources(tmp_path):
    for seed, name in enumerate(WEIGHTS):
        documents = [
            f"{name} {document}" for document in text.documents(1000, seed, sentences=(1, 1))
        ]
        (tmp_path / f"{name}.txt").write_text("\n\n".join(documents))
    return [prep.Source(tmp_path / f"{name}.txt", weight) for name, weight in WEIGHTS.items()]


def test_weights_sample_and_repeat_the_training_split_alone(build, sources):
    weighted, even = (
        build(sources, **OPTIONS),
        build([source.path for source in sources], **OPTIONS),
    )
    assert sorted(weighted.texts("test")) == sorted(even.texts("test"))
    uses = Counter(weighted.texts())
    for name, weight in WEIGHTS.items():
        times = [uses[document] for document in even.texts() if document.startswith(name)]
        assert np.mean(times) == pytest.approx(weight, abs=0.05)


def test_the_manifest_has_each_sources_tokens(build, model, sources):
    built = build(sources, **OPTIONS)
    tokens = Counter()
    for passage in built.texts():
        tokens[passage.split()[0]] += len(processor(model).encode(passage))
    counts = built.manifest.counts
    assert counts.group_tokens == tokens
    assert counts.tokens_read + counts.tokens_repeated == counts.tokens.total()


def test_the_seed_chooses_the_sample(build, sources):
    first, second = (set(build(sources[:1], random_seed=n, **OPTIONS).texts()) for n in (1, 2))
    assert len(first & second) < 0.5 * len(first)


def test_the_example_in_the_docstring():
    sizes = {"en": 900, "sw": 100}
    weights = mixing.group_weights(sizes, 2, {"en": 100, "sw": 100})
    assert weights == pytest.approx({"en": 0.83, "sw": 2.5}, abs=0.01)
    weights = mixing.group_weights(sizes, 2, {"en": 100, "sw": 2})
    assert weights == pytest.approx({"en": 0.89, "sw": 2}, abs=0.01)


@given(
    st.lists(st.tuples(st.integers(1, 10**9), st.integers(1, 200)), min_size=1), st.floats(1, 20)
)
def test_weights_keep_the_total_and_their_limits(groups, temperature):
    sizes, limits = ({str(n): group[i] for n, group in enumerate(groups)} for i in (0, 1))
    weights = mixing.group_weights(sizes, temperature, limits)
    assert sum(weights[group] * sizes[group] for group in sizes) == pytest.approx(
        sum(sizes.values())
    )
    assert all(0 < weights[group] <= limits[group] for group in sizes)


def with_a_rare_language(path, rare, language="EN"):
    rows = [
        {"text": document, "lang": "en"} for document in text.documents(2000, 1, sentences=(2, 2))
    ]
    path.write_bytes(jsonl(rows + [{"text": document, "lang": language} for document in rare]))
    return path


@pytest.mark.parametrize("packing", ["full", "best_fit"])
def test_a_mistyped_language_is_named_and_not_repeated(build, model, tmp_path, caplog, packing):
    path = with_a_rare_language(tmp_path / "a.jsonl", ["Hello world."])
    options = {"format": "tokens", "max_encoder_length": 256, "packing": packing}
    counts = build(path, temperature=3.33, language_field="lang", **options).manifest.counts
    assert counts.group_tokens["EN"] == len(processor(model).encode("Hello world."))
    assert counts.positions["train"] > 0.95 * 256 * counts.records["train"]
    assert "less than a row of text: EN." in caplog.text


def test_another_spelling_of_a_language_is_not_repeated(build, tmp_path, caplog):
    rare = [f"Rare {document}" for document in text.documents(20, 2, sentences=(1, 1))]
    path = with_a_rare_language(tmp_path / "a.jsonl", rare)
    built = build(path, temperature=10, language_field="lang", **OPTIONS)
    texts = built.texts() + built.texts("test")
    assert Counter(document for document in texts if document.startswith("Rare")) == Counter(rare)
    assert "larger ones spelt otherwise: EN." in caplog.text


def test_max_repeats_limits_a_small_language(build, tmp_path, caplog):
    rare = [f"Rare {document}" for document in text.documents(20, 2, sentences=(1, 1))]
    path = with_a_rare_language(tmp_path / "a.jsonl", rare, "sw")
    built = build(path, temperature=10, max_repeats=7, language_field="lang", **OPTIONS)
    uses = Counter(document for document in built.texts() if document.startswith("Rare"))
    assert set(uses.values()) == {7}
    assert "the limit of max_repeats, and so get less than temperature asks: sw." in caplog.text


def two_languages(path, spell=str):
    rows = [
        {"text": document, "lang": "en"} for document in text.documents(2700, 1, sentences=(2, 2))
    ]
    rows += [
        {"text": spell(document), "lang": "xx"}
        for document in text.documents(300, 2, sentences=(2, 2))
    ]
    path.write_bytes(jsonl(rows))
    return path


def test_temperature_rebalances_languages_and_keeps_the_total(build, tmp_path):
    path = two_languages(tmp_path / "a.jsonl")
    before, after = (
        build(path, temperature=t, language_field="lang", format="tokens").manifest.counts
        for t in (1, 2)
    )
    ratios = [counts.group_tokens["xx"] / counts.group_tokens["en"] for counts in (before, after)]
    assert ratios[1] == pytest.approx(ratios[0] ** 0.5, rel=0.06)
    assert after.tokens.total() == pytest.approx(before.tokens.total(), rel=0.03)


def test_temperature_shapes_a_trained_vocabulary(build, tmp_path):
    greek = str.maketrans("abcdefghijklmnopqrstuvwx", "".join(map(chr, range(0x3B1, 0x3C9))))
    path = two_languages(tmp_path / "a.jsonl", lambda document: document.translate(greek))
    options = {"tokenizer": None, "vocab_size": 700, "language_field": "lang", "format": "tokens"}

    def greek_pieces(temperature):
        pieces = processor(f"{build(path, temperature=temperature, **options).folder}/spiece.model")
        return sum(pieces.id_to_piece(index)[-1] >= "\u03b1" for index in range(len(pieces)))

    assert greek_pieces(100) > 1.3 * greek_pieces(1)


def test_temperature_with_one_language_is_warned_of(build, caplog):
    build("Some text.", temperature=2, format="text")
    assert "temperature does nothing" in caplog.text
