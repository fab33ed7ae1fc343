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
CURATION = ["--quality", "gopher", "--dedup", "near", "--max_line_repeats", "100"]


def documents(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").strip().split("\n\n")


def save(texts: list[str], path: Path) -> None:
    """As JSON Lines, with each document's line as its `id`."""
    path.parent.mkdir(exist_ok=True)
    rows = ({"id": line, "text": text} for line, text in enumerate(texts, 1))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def _distinct_copies(source: Path, folder: Path, times: int = LARGER) -> Path:
    """So many times the text, in which no copy matches another: each has other letters swapped."""
    folder.mkdir()
    letters = "cdgijklmnprsuvxyzCDGIJKLMNPRSUVXYZ"  # Enough of Gopher's stop words have none.
    for number in range(times):
        swap = str.maketrans(letters, letters[number:] + letters[:number])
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
    with harness.scratch() as folder:
        rivals = {
            f"x{times}": functools.partial(
                harness.build,
                _distinct_copies(english, folder / str(times), times),
                model,
                *CURATION,
                "--workers",
                2,
                "--max_unknown",
                1,
            )
            for times in (LARGER, 3 * LARGER)
        }
        harness.ratio(harness.compare(rivals, rounds), "peak", f"x{3 * LARGER}", f"x{LARGER}")


def _cached(english: Path, model: str, rounds: int) -> None:
    with harness.scratch() as cache:
        harness.build(english, model, *CURATION, "--cache_dir", cache)
        text, stored, whole = (
            sum(path.stat().st_size for path in paths if path.is_file())
            for paths in (english.iterdir(), cache.rglob("*.pack"), cache.rglob("*"))
        )
        build = functools.partial(harness.build, english, model, "--max_encoder_length", 1024)
        rivals = {PLAIN: build, "cached": functools.partial(build, *CURATION, "--cache_dir", cache)}
        harness.ratio(harness.compare(rivals, rounds), "wall", "cached", PLAIN)
    print(
        f"The stored corpus is {stored / text:.0%} of the text, and the cache {whole / text:.0%}."
    )


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--peers", help="The Python of an environment made from peers.txt")
    parser.add_argument("--scale", action="store_true", help="Measure larger inputs instead")
    parser.add_argument("--cache", action="store_true", help="Measure a cached build instead")
    arguments = parser.parse_args()
    english, model = arguments.corpus / "english", arguments.tokenizer
    if arguments.scale or arguments.cache:
        (_scale if arguments.scale else _cached)(english, model, arguments.rounds)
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
