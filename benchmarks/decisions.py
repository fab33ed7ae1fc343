"""Which documents near dedup and Gopher's rules drop, beside the truth and beside datatrove."""

import bisect
import json
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks import harness
from benchmarks.corpora import documents
from benchmarks.harness import PEERS, PREP
from prep import display
from prep.dataset.reader import DatasetReader
from prep.dataset.trace import Trace

ORIGINALS = 3000
MIN_WORDS = 30
MAX_EDITED_WORDS = 0.12
SHINGLE_WORDS = 5
UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"  # Kana and Han, whose characters count as words.
WORD = re.compile(f"[{UNSPACED}]|[^\\W_{UNSPACED}]+")
FOOTER_WORDS, PAGE_WORDS = 130, 60  # Any two such pages have a similarity of about 0.5.
SIMILARITIES = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9)
DISTINCT_BELOW, DUPLICATE_FROM = 0.5, 0.8
JUDGED_DOCUMENTS = 500
PASSAGE_CHARACTERS = (200, 4000)


def _save(texts: list[str], path: Path) -> None:
    """As JSON Lines, with each document's line as its `id`."""
    path.parent.mkdir(exist_ok=True)
    rows = ({"id": line, "text": text} for line, text in enumerate(texts, 1))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def dropped_by_prep(texts: list[str], model: str, *flags: str) -> set[int]:
    """Their lines: those that the trace does not name."""
    with harness.scratch() as folder:
        _save(texts, folder / "a.jsonl")
        options = [
            "--tokenizer",
            model,
            "--test_fraction",
            0,
            "--max_unknown",
            1,
            "--out",
            folder / "out",
        ]
        harness.run([PREP, "build", folder / "a.jsonl", *options, *flags])
        dataset = DatasetReader(str(folder / "out"))
        trace = Trace(dataset)
        lines = (line for shard in dataset.manifest.shards for line in trace.lines(shard))
        kept = {int(place.split()[-1]) for line in lines for place in trace.places(line)}
    return set(range(1, len(texts) + 1)) - kept


def _dropped_by_peer(texts: list[str], python: str, job: str) -> dict[int, str]:
    """Their lines, and the reasons."""
    with harness.scratch() as folder:
        _save(texts, folder / "in/a.jsonl")
        harness.run([python, PEERS, job, folder / "in", folder])
        files = folder.glob("dropped/**/*.jsonl")
        rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    return {row["id"]: row["metadata"].get("filter_reason", "") for row in rows}


def _nearest_earlier(texts: list[str]) -> dict[int, float]:
    """By line, the exact Jaccard similarity to the most similar document before it."""
    holders, sizes, nearest = defaultdict[tuple[str, ...], list[int]](list), {}, {}
    for line, text in enumerate(texts, 1):
        words = WORD.findall(text.lower())
        shingles = set(zip(*(words[start:] for start in range(SHINGLE_WORDS)), strict=False))
        sizes[line] = len(shingles)
        shared = Counter(other for shingle in shingles for other in holders[shingle])
        similarities = (n / (sizes[line] + sizes[other] - n) for other, n in shared.items())
        nearest[line] = max(similarities, default=0)
        for shingle in shingles:
            holders[shingle].append(line)
    return nearest


def passages(speeches: list[str], rng: random.Random) -> list[str]:
    """Stretches of whole sentences, of the lengths of web pages, none overlapping, shuffled."""
    found = []
    for speech in speeches:
        while speech:
            end = speech.find(". ", rng.randint(*PASSAGE_CHARACTERS)) + 1 or len(speech)
            found.append(speech[:end].strip())
            speech = speech[end:]
    return rng.sample(found, len(found))


def _cut(texts: list[str], rng: random.Random) -> list[str]:
    """As `passages`, for text that has lines and no English sentences."""
    found = []
    for text in texts:
        while text:
            end = text.find("\n", rng.randint(*PASSAGE_CHARACTERS)) + 1 or len(text)
            found.append(text[:end].strip())
            text = text[end:]
    found = [text for text in found if len(WORD.findall(text)) >= MIN_WORDS]
    return rng.sample(found, len(found))


def _originals(corpus: Path, speeches: list[str]) -> dict[str, list[str]]:
    rng = random.Random(0)
    prose = passages(speeches, rng)
    footer = " ".join(max(prose, key=len).split()[:FOOTER_WORDS])
    bodies = (words[:PAGE_WORDS] for words in map(str.split, prose) if len(words) >= PAGE_WORDS)
    code = sorted(Path(random.__file__).parent.glob("*.py"))
    handbooks = [
        json.loads(line)["text"]
        for name in ("zh-CN", "ja-JP")
        for line in (corpus / f"multilingual/{name}.jsonl").read_bytes().splitlines()
    ]
    unspaced = [
        "\n".join(line for line in text.splitlines() if re.search(f"[{UNSPACED}]", line))
        for text in handbooks
    ]
    return {
        "Passages of speeches": prose,
        "Short pages with one footer": [f"{' '.join(body)}\n{footer}" for body in bodies],
        "Python's standard library": _cut([path.read_text("utf-8") for path in code], rng),
        "Chinese and Japanese": _cut(unspaced, rng),
    }


def _edited(text: str, rng: random.Random) -> str:
    words, share = WORD.findall(text), rng.uniform(0, MAX_EDITED_WORDS)
    return WORD.sub(lambda word: rng.choice(words) if rng.random() < share else word[0], text)


def _planted_copies(originals: list[str], model: str, peers: str) -> None:
    rng = random.Random(0)
    copies = [_edited(text, rng) for text in originals]
    texts = originals + copies
    nearest = _nearest_earlier(texts)
    ours = dropped_by_prep(texts, model, "--dedup", "near")
    # It may keep any member of a cluster. Count a dropped original as its copy.
    theirs = {
        line + len(originals) if line <= len(originals) and nearest[line] < DISTINCT_BELOW else line
        for line in _dropped_by_peer(texts, peers, "with_minhash")
    }
    bands = defaultdict(set)
    for line, similarity in nearest.items():
        bands[bisect.bisect(SIMILARITIES, similarity)].add(line)
    rows = [["Similarity from", "Documents", "prep drops", "datatrove drops"]]
    for band, lines in sorted(bands.items()):
        shares = (f"{len(lines & dropped) / len(lines):.1%}" for dropped in (ours, theirs))
        rows.append([str((0, *SIMILARITIES)[band]), str(len(lines)), *shares])
    print(display.table(rows))
    duplicates = {line for line, own in nearest.items() if own >= DUPLICATE_FROM}
    for name, dropped in (("prep", ours), ("datatrove", theirs)):
        precision = sum(nearest[line] >= DISTINCT_BELOW for line in dropped) / len(dropped)
        lost = sum(line <= len(originals) for line in dropped) / len(originals)
        recall = len(duplicates & dropped) / len(duplicates)
        print(f"{name}: precision {precision:.1%}, recall {recall:.1%}, originals lost {lost:.1%}")
    print(f"They agree on {1 - len(ours ^ theirs) / len(texts):.1%} of the documents.\n")


def _gopher(corpus: Path, speeches: list[str], model: str, peers: str) -> None:
    rng = random.Random(0)
    handbook = (corpus / "multilingual/en-US.jsonl").read_bytes().splitlines()
    kinds = {
        "speeches, whole": speeches,
        "speeches, in passages": passages(speeches, rng),
        "handbook": [json.loads(line)["text"] for line in handbook],
        "Python's manual": documents(corpus / "english/data_python_0.txt"),
        "dictionary": documents(corpus / "english/data_dictionary_1.txt"),
    }
    rows = [["Text", "Documents", "prep drops", "datatrove drops", "Agree", "datatrove alone, why"]]
    for name, texts in kinds.items():
        texts = rng.sample(texts, min(len(texts), JUDGED_DOCUMENTS))
        ours = dropped_by_prep(texts, model, "--quality", "gopher")
        theirs = _dropped_by_peer(texts, peers, "with_gopher")
        agreement = 1 - len(ours ^ theirs.keys()) / len(texts)
        reasons = Counter(reason for line, reason in theirs.items() if line not in ours)
        figures = len(texts), len(ours), len(theirs), f"{agreement:.1%}", dict(reasons)
        rows.append([name, *map(str, figures)])
    print(display.table(rows))


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--peers", required=True, help="The Python of peers.txt's environment")
    arguments = parser.parse_args()
    files = sorted(arguments.corpus.glob("english/data_speeches_*"))
    speeches = [text for file in files for text in documents(file)]
    for name, originals in _originals(arguments.corpus, speeches).items():
        print(name)
        _planted_copies(originals[:ORIGINALS], arguments.tokenizer, arguments.peers)
    _gopher(arguments.corpus, speeches, arguments.tokenizer, arguments.peers)


if __name__ == "__main__":
    main()
