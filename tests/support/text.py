"""Seeded text, and a vocabulary for it."""

import functools
import random
import re
from pathlib import Path

import sentencepiece

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "examples" / "corpus"
PAD, CLS, SEP, MASK, UNK = 0, 65, 66, 67, 100
ENGLISH = "The ferry leaves the north pier at seven each morning, and many people depend on it."
GERMAN = (
    "Die Fähre verlässt jeden Morgen um sieben Uhr den Anleger, und viele Menschen, die in der "
    "Stadt arbeiten, verlassen sich darauf. Im Winter dauert die Fahrt wegen des Nebels länger, "
    "deshalb hängt ein Hinweis am Tor. Kinder fahren mit einem Erwachsenen kostenlos. Wer ein "
    "Fahrrad mitnimmt, zahlt in den belebten Wochen des Sommers etwas mehr als sonst."
)
FRENCH = "Le café du port ouvre très tôt, même en hiver, et les pêcheurs y déjeunent ensemble."


@functools.cache
def _words():
    return re.findall("[a-z]+", " ".join(p.read_text() for p in sorted(SAMPLE.iterdir())).lower())


def documents(count, seed=0, sentences=(1, 12)):
    rng = random.Random(seed)

    def sentence():
        return " ".join(rng.choices(_words(), k=rng.randint(3, 14))).capitalize() + "."

    return [" ".join(sentence() for _ in range(rng.randint(*sentences))) for _ in range(count)]


def corpus(count, seed=0, **options):
    return "\n\n".join(documents(count, seed, **options)) + "\n"


def chinese(count, seed=0):
    return "".join(random.Random(seed).choices([chr(0x4E00 + n) for n in range(300)], k=count))


def train_model(path, spell=str, **options):
    symbols = [
        {CLS: "[CLS]", SEP: "[SEP]", MASK: "[MASK]"}.get(i, f"<x{i}>") for i in range(3, 100)
    ]
    bigbird = {
        "pad_id": 0,
        "eos_id": 1,
        "bos_id": 2,
        "unk_id": UNK,
        "user_defined_symbols": symbols,
    }
    lines = [*documents(300), *["[ ] < > / MASK SEP CLS \u00e9 0123456789 , XYZQJKVU"] * 20]
    with open(path, "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=map(spell, lines),
            model_writer=file,
            vocab_size=500,
            character_coverage=1.0,
            minloglevel=2,
            num_threads=1,
            **(options or bigbird),
        )
    return path


@functools.cache
def processor(path):
    return sentencepiece.SentencePieceProcessor(model_file=str(path))
