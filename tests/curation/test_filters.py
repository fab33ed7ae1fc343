import itertools

import pytest

import prep
from prep.curation import report
from prep.steps import gopher, min_words
from tests.support import steps, text

PROSE = " ".join(text.documents(3, seed=5, sentences=(8, 8)))
WORDS = PROSE.split()
LINES = [" ".join(WORDS[start : start + 8]) for start in range(0, len(WORDS) - 8, 8)]
GERMAN = " ".join(f"{word}ung" for word in PROSE.replace(".", "").split())
RUSSIAN = PROSE.lower().translate({ord("a") + n: 0x430 + n for n in range(26)})
THAI = PROSE.lower().translate({32: None, 46: None} | {97 + n: 0xE01 + n for n in range(26)})


def every(count, extra):
    return " ".join(w if n % count else f"{w} {extra.format(n)}" for n, w in enumerate(WORDS))


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        (PROSE, None),
        ("\n".join(LINES), None),
        (" ".join(WORDS[:50]), None),
        (" ".join(WORDS[:49]) + " - - -", "too few words"),
        ("a " * 100_001, "too many words"),
        (" ".join(word[0] for word in WORDS), "words too short or too long"),
        (" ".join(word * 4 for word in WORDS), "words too short or too long"),
        (every(12, "#tag{}"), None),
        (every(6, "#tag{}"), "too many hash signs"),
        (every(6, "so{}\u2026"), "too many ellipses"),
        ("\n".join(f" \u2022 {line}" for line in LINES), "most lines are bullet points"),
        (
            "\n".join(line + "..." * (n % 2) for n, line in enumerate(LINES)),
            "many lines end in an ellipsis",
        ),
        (every(5, "19{}"), None),
        (every(3, "19{}"), "too many words without a letter"),
        (GERMAN, gopher.NO_STOP_WORDS),
        (f"{GERMAN} the the", gopher.NO_STOP_WORDS),
        (f"{GERMAN} The and,", None),
        ("\n\n".join([PROSE, *["Yes"] * 3]), "repeated paragraphs"),
        ("\n".join([PROSE, *["Yes"] * 3]), "repeated lines"),
        (every(5, "special offers"), "one phrase is much of the text"),
        (" ".join(WORDS + WORDS[:50]), "repeated phrases"),
    ],
    ids=itertools.count(),
)
def test_each_of_gophers_rules(document, reason):
    assert gopher.first_fault(steps.document(document)) == reason


@pytest.mark.parametrize(
    ("document", "language", "reason"),
    [
        (RUSSIAN, None, None),
        (text.chinese(300), None, None),
        (text.chinese(30), None, "too few words"),
        (GERMAN, "deu_Latn", None),
        (GERMAN, "en-GB", gopher.NO_STOP_WORDS),
        (f"{RUSSIAN} {RUSSIAN}", None, "repeated phrases"),
        (text.chinese(9) * 60, None, "one phrase is much of the text"),
        (f"{text.chinese(7)}\uff0c" * 60, None, "one phrase is much of the text"),
        (THAI[:23] * 60, None, "one phrase is much of the text"),
        (THAI[:400], None, None),
        (THAI[:100], None, "too few words"),
        (f"{' '.join(WORDS[:40])} the of {text.chinese(30)}", None, None),
        (f"{PROSE} {text.chinese(9) * 60}", None, "one phrase is much of the text"),
    ],
    ids=itertools.count(),
)
def test_other_languages_are_spared_the_english_rules(document, language, reason):
    assert gopher.first_fault(steps.document(document, language=language)) == reason


def test_an_unlabelled_language_is_not_lost_in_silence(curate, saved):
    english = text.documents(20, sentences=(20, 20))
    inputs = [saved(english, "en.jsonl"), saved([GERMAN], "de.jsonl")]
    built = curate(inputs, quality="gopher")
    most, foreign = report.warnings(built.counts)
    assert built.kept == sorted(english)
    assert "quality dropped most of the documents: 100% of de" in most
    assert "rules are for English, and dropped 1 document" in foreign


@pytest.mark.parametrize("dedup", ["none", "exact"])
def test_dropping_everything_is_an_error(build, dedup):
    with pytest.raises(prep.DataError, match=r"Every document was dropped.*1 x min_words"):
        build("Only four words here.", min_words=5, dedup=dedup)


@pytest.mark.parametrize(
    ("chunks", "words"),
    [(["One two\nthree."], 3), (["One two", " three"], 3), (["\u4e2d\u6587 and more"], 4)],
)
def test_min_words(chunks, words):
    assert min_words.MinWords(words).change(steps.document(*chunks)) is None
    assert min_words.MinWords(words + 1).change(steps.document(*chunks)).reason == "too few words"
