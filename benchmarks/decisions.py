"""Which documents near dedup and Gopher's rules drop, beside the truth and beside datatrove."""

import bisect
import json
import random
import re
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks import harness
from benchmarks.curation import documents, save
from benchmarks.harness import PEERS, PREP
from prep import display
from prep.dataset.reader import DatasetReader
from prep.dataset.trace import Trace

ORIGINALS = 3000
MAX_EDITED_WORDS = 0.12
SHINGLE_WORDS = 5
SIMILARITIES = (0.3, 0.5, 0.6, 0.7, 0.8, 0.9)
DISTINCT_BELOW, DUPLICATE_FROM = 0.5, 0.8
JUDGED_DOCUMENTS = 500
PASSAGE_CHARACTERS = (200, 4000)


def _dropped_by_prep(texts: list[str], model: str, *flags: str) -> set[int]:
    """Their lines: those that the trace does not name."""
    with harness.scratch() as folder:
        save(texts, folder / "a.jsonl")
        options = ["--tokenizer", model, "--test_fraction", 0, "--out", folder / "out"]
        harness.run([PREP, "build", folder / "a.jsonl", *options, *flags])
        dataset = DatasetReader(str(folder / "out"))
        trace = Trace(dataset)
        lines = (line for shard in dataset.manifest.shards for line in trace.lines(shard))
        kept = {int(place.split()[-1]) for line in lines for place in trace.places(line)}
    return set(range(1, len(texts) + 1)) - kept


def _dropped_by_peer(texts: list[str], python: str, job: str) -> dict[int, str]:
    """Their lines, and the reasons."""
    with harness.scratch() as folder:
        save(texts, folder / "in/a.jsonl")
        harness.run([python, PEERS, job, folder / "in", folder])
        files = folder.glob("dropped/**/*.jsonl")
        rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    return {row["id"]: row["metadata"].get("filter_reason", "") for row in rows}


def _nearest_earlier(texts: list[str]) -> dict[int, float]:
    """By line, the exact Jaccard similarity to the most similar document before it."""
    holders, sizes, nearest = defaultdict[tuple[str, ...], list[int]](list), {}, {}
    for line, text in enumerate(texts, 1):
        words = re.findall(r"[^\W_]+", text.lower())
        shingles = set(zip(*(words[start:] for start in range(SHINGLE_WORDS)), strict=False))
        sizes[line] = len(shingles)
        shared = Counter(other for shingle in shingles for other in holders[shingle])
        similarities = (n / (sizes[line] + sizes[other] - n) for other, n in shared.items())
        nearest[line] = max(similarities, default=0)
        for shingle in shingles:
            holders[shingle].append(line)
    return nearest


def _passages(speeches: list[str], count: int, rng: random.Random) -> list[str]:
    """Stretches of whole sentences, of the lengths of web pages, none overlapping another."""
    passages = []
    for speech in speeches:
        while speech:
            end = speech.find(". ", rng.randint(*PASSAGE_CHARACTERS)) + 1 or len(speech)
            passages.append(speech[:end].strip())
            speech = speech[end:]
    return rng.sample(passages, count)


def _planted_copies(speeches: list[str], model: str, peers: str) -> None:
    rng = random.Random(0)
    originals = _passages(speeches, ORIGINALS, rng)
    copies = []
    for words in map(str.split, originals):
        share = rng.uniform(0, MAX_EDITED_WORDS)
        copies.append(" ".join(rng.choice(words) if rng.random() < share else w for w in words))
    texts = originals + copies
    nearest = _nearest_earlier(texts)
    ours = _dropped_by_prep(texts, model, "--dedup", "near")
    # It may keep any member of a cluster. Count a dropped original as its copy.
    theirs = {
        line + ORIGINALS if line <= ORIGINALS and nearest[line] < DISTINCT_BELOW else line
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
        recall = len(duplicates & dropped) / len(duplicates)
        print(f"{name}: precision {precision:.1%}, recall {recall:.1%}")
    print(f"They agree on {1 - len(ours ^ theirs) / len(texts):.1%} of the documents.\n")


def _gopher(corpus: Path, speeches: list[str], model: str, peers: str) -> None:
    rng = random.Random(0)
    handbook = (corpus / "multilingual/en-US.jsonl").read_bytes().splitlines()
    kinds = {
        "speeches, whole": speeches,
        "speeches, in passages": _passages(speeches, JUDGED_DOCUMENTS, rng),
        "handbook": [json.loads(line)["text"] for line in handbook],
        "Python's manual": documents(corpus / "english/data_python_0.txt"),
        "dictionary": documents(corpus / "english/data_dictionary_1.txt"),
    }
    rows = [["Text", "Documents", "prep drops", "datatrove drops", "Agree", "datatrove alone, why"]]
    for name, texts in kinds.items():
        texts = rng.sample(texts, min(len(texts), JUDGED_DOCUMENTS))
        ours = _dropped_by_prep(texts, model, "--quality", "gopher")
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
    _planted_copies(speeches, arguments.tokenizer, arguments.peers)
    _gopher(arguments.corpus, speeches, arguments.tokenizer, arguments.peers)


if __name__ == "__main__":
    main()
