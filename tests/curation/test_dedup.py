import random

import pytest

import prep
from prep.matchers import signatures
from tests.support import steps, text

DOCUMENTS = text.documents(40, sentences=(15, 25))


def edited(document, share, seed=0):
    rng = random.Random(seed)
    return " ".join("zebra" if rng.random() < share else word for word in document.split())


def test_exact_copies_are_compared_as_they_would_be_written(curate, saved, tmp_path):
    first = saved(["One line.\nTwo lines.", "Another text.", "another text."])
    (tmp_path / "b.txt").write_bytes(b"\xef\xbb\xbfOne line.\r\nTwo lines.\r\n\r\nAnother text.")
    built = curate([first, tmp_path / "b.txt"], dedup="exact")
    assert built.kept == ["Another text.", "One line.\nTwo lines.", "another text."]
    assert built.counts.dropped == {"dedup: exact duplicate": 2}


def test_near_copies_go_and_distant_ones_stay(curate, saved, small_units, tiny_tables):
    near = [edited(own, 0.004).upper().replace(".", " !") for own in DOCUMENTS]
    distant = [edited(own, 0.2) for own in DOCUMENTS]
    built = curate([saved(DOCUMENTS + distant), saved(near)], dedup="near")
    assert built.kept == sorted(DOCUMENTS + distant)


def test_near_dedup_works_without_spaces(curate, saved):
    first, other = text.chinese(600), text.chinese(600, seed=1)
    built = curate(saved([first, other, first[:300] + "\u4e00" + first[301:]]), dedup="near")
    assert built.kept == sorted([first, other])


def test_a_short_document_matches_only_its_exact_copies(curate, saved):
    short = ["Yes.", "No.", "yes", "!!!", "???", "One two three four"]
    assert curate(saved(short * 2), dedup="near").kept == sorted(short)


@pytest.mark.parametrize(("shared", "chance"), [(0.5, 0.053), (0.69, 0.52), (0.8, 0.924)])
def test_the_documented_chance_of_a_match(shared, chance):
    shingles, pairs, matches = 200, 400, 0
    common = round(2 * shingles * shared / (1 + shared)) + signatures.SHINGLE_WORDS - 1
    size = shingles + signatures.SHINGLE_WORDS - 1
    for pair in range(pairs):
        words = [f"w{pair}x{number}" for number in range(2 * size - common)]
        texts = " ".join(words[:size]), " ".join(words[-size:])
        keys, _ = signatures.near(list(map(steps.document, texts)))
        matches += len(set(keys.tolist())) < len(keys)
    assert matches / pairs == pytest.approx(chance, abs=0.06)


def test_a_signature_does_not_depend_on_the_batch():
    documents = list(map(steps.document, ["Tiny.", *DOCUMENTS[:3], "A b c d", "A b c d e", "."]))
    keys, owners = signatures.near(documents)
    for index, document in enumerate(documents):
        assert keys[owners == index].tolist() == signatures.near([document])[0].tolist()


@pytest.mark.parametrize("dedup", ["exact", "near"])
def test_the_training_copy_goes(curate, saved, dedup):
    inputs = [saved(DOCUMENTS[:5]), prep.Source(saved(DOCUMENTS[3:7]), split="test")]
    built = curate(inputs, dedup=dedup)
    assert built.kept == sorted(DOCUMENTS[:3])
    assert sorted(built.texts("test")) == sorted(DOCUMENTS[3:7])


def test_no_near_copy_is_on_both_sides_of_a_drawn_split(curate, saved):
    copies = [f"{own} Copy {number}." for own in DOCUMENTS for number in range(5)]
    built = curate(saved(copies), dedup="near", test_fraction=0.5)
    found = [own.rpartition(" Copy")[0] for own in built.kept + built.texts("test")]
    assert sorted(found) == sorted(DOCUMENTS)


def test_weights_repeat_the_survivor_which_is_in_the_heaviest_source(curate, saved):
    inputs = [prep.Source(saved(DOCUMENTS), 0.1), prep.Source(saved(DOCUMENTS * 2), 3)]
    assert curate(inputs, dedup="exact").kept == sorted(DOCUMENTS * 3)


def test_the_survivor_is_one_that_the_filters_keep(curate, saved):
    rows = [{"text": DOCUMENTS[0], "score": 0}, {"text": DOCUMENTS[0], "score": 1}]
    assert curate(saved(rows), dedup="exact", where="score > 0").kept == DOCUMENTS[:1]


@pytest.mark.parametrize("dedup", ["exact", "near"])
def test_long_documents_are_compared_whole(build, saved, monkeypatch, dedup):
    monkeypatch.setattr("prep.corpus.document.CHUNK_CHARACTERS", 500)
    start, rest, other = DOCUMENTS[0], " ".join(DOCUMENTS[1:9]), " ".join(DOCUMENTS[9:17])
    texts = [f"{start} {rest}", f"{start} {other}", f"{start} {rest}"]
    assert build(saved(texts), format="tokens", dedup=dedup).manifest.counts.documents == 2
