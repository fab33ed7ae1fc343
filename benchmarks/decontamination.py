"""Both errors of `--exclude`, on items of real prose that are planted in other real prose.

Every tenth speech gives the items, and the others give the documents. So a clean document may well
have a phrase that an item has too. Presidents also repeat themselves, so a document that has 15
words in a row of an item is left out: it is not clean.
"""

import json
import random
import re
from collections.abc import Callable

from benchmarks import harness
from benchmarks.corpora import documents
from benchmarks.decisions import WORD, dropped_by_prep, passages
from prep import display

ITEMS, PLANTED = 1000, 500
REPEATED_WORDS = 15
INSTRUCTION = (
    "Read the statement below with care, and say which president is most likely to have made it."
)
SHARE_WITH_INSTRUCTION = 0.02  # Of the clean documents.

Item = dict[str, str]


def _sentences(speeches: list[str], least_words: int, most_words: int) -> list[str]:
    found = (one for speech in speeches for one in re.split(r"(?<=[a-z]\.)\s+", speech))
    return sorted({one for one in found if least_words <= len(one.split()) <= most_words})


def _quoted(text: str, rng: random.Random) -> str:
    """As web pages mangle a quotation."""
    styles: list[Callable[[str], str]] = [
        str,
        str.upper,
        lambda whole: re.sub(r"[^\w\s]", "", whole),
        lambda whole: whole.replace(" ", "\n", 3).replace(",", " ,"),
    ]
    return rng.choice(styles)(text)


def _long_runs(text: str) -> set[tuple[str, ...]]:
    words = WORD.findall(text.removeprefix(INSTRUCTION).lower())
    return set(zip(*(words[start:] for start in range(REPEATED_WORDS)), strict=False))


def _errors(items: list[Item], clean: list[str], model: str, rng: random.Random) -> list[str]:
    of_items = set().union(*(_long_runs(item["question"]) for item in items))
    clean = [text for text in clean if of_items.isdisjoint(_long_runs(text))]
    hosts, clean = clean[:PLANTED], clean[PLANTED:]
    leaks = []
    for item, host in zip(items, hosts, strict=False):
        middle = host.find(". ", len(host) // 2) + 1
        quotation = _quoted(item["question"].removeprefix(INSTRUCTION), rng)
        leaks.append(f"{host[:middle]} {quotation} {item.get('answer', '')} {host[middle:]}")
    with harness.scratch() as folder:
        (folder / "items.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
        dropped = dropped_by_prep(leaks + clean, model, "--exclude", str(folder / "items.jsonl"))
    missed = sum(line not in dropped for line in range(1, PLANTED + 1))
    wrong = sum(line > PLANTED for line in dropped)
    return [f"{missed / PLANTED:.1%}", f"{wrong} of {len(clean):,}", f"{wrong / len(clean):.3%}"]


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    files = sorted(arguments.corpus.glob("english/data_speeches_*"))
    speeches = [text for file in files for text in documents(file)]
    rng = random.Random(0)
    sources = speeches[::10]
    clean = passages([text for text in speeches if text not in sources], rng)
    clean = [
        f"{INSTRUCTION} {text}" if rng.random() < SHARE_WITH_INSTRUCTION else text for text in clean
    ]
    long, short = (_sentences(sources, *words) for words in ((12, 60), (7, 11)))
    kinds: dict[str, list[Item]] = {
        "Sentences of 12 to 60 words": [{"question": one} for one in rng.sample(long, ITEMS)],
        "The same after one instruction": [
            {"question": f"{INSTRUCTION} {one}"} for one in rng.sample(long, ITEMS)
        ],
        "Of 7 to 11 words, with an answer": [
            {"question": one, "answer": f"Speaker{number}"}
            for number, one in enumerate(rng.sample(short, min(ITEMS, len(short))))
        ],
    }
    rows = [["Items", "Missed", "Clean documents dropped", "Their share"]]
    rows += [
        [name, *_errors(items, clean, arguments.tokenizer, rng)] for name, items in kinds.items()
    ]
    print(display.table(rows))


if __name__ == "__main__":
    main()
