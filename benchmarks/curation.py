"""What each step of curation adds to a masked build of the English corpus, beside datatrove."""

import functools
import json
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import PEERS, Cost

PLAIN = "no curation"
LARGER = 10


def documents(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").strip().split("\n\n")


def save(texts: list[str], path: Path) -> None:
    """As JSON Lines, with each document's line as its `id`."""
    path.parent.mkdir(exist_ok=True)
    rows = ({"id": line, "text": text} for line, text in enumerate(texts, 1))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def _distinct_copies(source: Path, folder: Path) -> Path:
    """Ten times the text, in which no copy matches another: each has its vowels swapped anew."""
    folder.mkdir()
    vowels = "aeiouyAEIO"
    for number in range(LARGER):
        swap = str.maketrans(vowels, vowels[number:] + vowels[:number])
        for file in source.iterdir():
            text = file.read_text(encoding="utf-8").translate(swap)
            (folder / f"{number}_{file.name}").write_text(text, encoding="utf-8")
    return folder


def _trace_share(english: Path, model: str) -> float:
    with harness.scratch() as out:
        harness.run([harness.PREP, "build", english, "--tokenizer", model, "--out", out])
        trace, shards = (
            sum(path.stat().st_size for path in out.glob(pattern))
            for pattern in ("*trace*", "*.tfrecord*")
        )
    return trace / shards


def _scale(english: Path, model: str, rounds: int) -> None:
    flags = ("--dedup", "near", "--max_line_repeats", 100)
    with harness.scratch() as folder:
        (folder / "copies.txt").write_text("One sentence that is there a million times.\n" * 10**6)
        inputs = {
            "x1": [english],
            "x10, distinct": [_distinct_copies(english, folder / "distinct")],
            "x10, ten copies": [harness.repeated(english, folder / "copies", LARGER)],
            "a million copies": [folder / "copies.txt", "--documents", "line"],
        }
        rivals = {
            name: functools.partial(harness.build, path, model, *flags, *own)
            for name, (path, *own) in inputs.items()
        }
        costs = harness.compare(rivals, rounds)
    for name in ("x10, distinct", "x10, ten copies"):
        harness.ratio(costs, "wall", name, "x1")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--peers", help="The Python of an environment made from peers.txt")
    parser.add_argument("--scale", action="store_true", help="Measure larger inputs instead")
    arguments = parser.parse_args()
    english, model = arguments.corpus / "english", arguments.tokenizer
    if arguments.scale:
        _scale(english, model, arguments.rounds)
        return

    def peer(job: str) -> Cost:
        with harness.scratch() as out:
            return harness.run([arguments.peers, PEERS, job, jsonl, out])[0]

    steps: dict[str, list[object]] = {
        "exact": ["--dedup", "exact"],
        "near": ["--dedup", "near"],
        "gopher": ["--quality", "gopher"],
        "max_line_repeats": ["--max_line_repeats", 100],
        "exclude": ["--exclude", arguments.corpus / "multilingual/en-US.jsonl"],
        "max_tokens": ["--max_tokens", "1M"],
    }
    build = functools.partial(harness.build, english, model)
    rivals: dict[str, Callable[[], Cost]] = {
        "SentencePiece": lambda: harness.inner([sys.executable, PEERS, "floor", english, model]),
        PLAIN: build,
        **{name: functools.partial(build, *flags) for name, flags in steps.items()},
    }
    with harness.scratch() as jsonl:
        if arguments.peers:
            for path in english.iterdir():
                save(documents(path), jsonl / f"{path.stem}.jsonl")
            rivals["datatrove, near"] = lambda: peer("with_minhash")
            rivals["datatrove, gopher"] = lambda: peer("with_gopher")
        costs = harness.compare(rivals, arguments.rounds)

    for name in steps:
        costs[f"{name} adds"] = [
            Cost(a.wall - b.wall, a.cpu - b.cpu, a.peak)
            for a, b in zip(costs[name], costs[PLAIN], strict=True)
        ]
        harness.ratio(costs, "cpu", f"{name} adds", "SentencePiece")
        if f"datatrove, {name}" in costs:
            harness.ratio(costs, "cpu", f"datatrove, {name}", f"{name} adds")
            harness.ratio(costs, "wall", f"datatrove, {name}", name)
    print(f"The trace is {_trace_share(english, model):.2%} of the shards.")


if __name__ == "__main__":
    main()
