"""Curation on much text, from a cache, and beside datatrove. The matrix has each step's cost."""

import argparse
import functools
from pathlib import Path

from benchmarks import harness, inputs
from benchmarks.corpora import ENGLISH
from benchmarks.harness import PEERS, Cost
from benchmarks.inputs import Inputs

PLAIN = "no curation"
LARGER = 10
CURATION = ["--quality", "gopher", "--dedup", "near", "--max_line_repeats", "100"]


def _trace_share(english: Path, model: str) -> float:
    with harness.scratch() as out:
        harness.run([harness.PREP, "build", english, "--tokenizer", model, "--out", out])
        trace, shards = (
            sum(path.stat().st_size for path in out.glob(pattern))
            for pattern in ("*trace*", "*.tfrecord*")
        )
    return trace / shards


def _scale(arguments: argparse.Namespace, made: Inputs) -> None:
    flags = [arguments.tokenizer, *CURATION, "--workers", 2]
    rivals = {
        f"x{times}": functools.partial(harness.build, made.files(ENGLISH, times, "text"), *flags)
        for times in (LARGER, 3 * LARGER)
    }
    costs = harness.compare(rivals, arguments.rounds)
    harness.ratio(costs, "peak", f"x{3 * LARGER}", f"x{LARGER}")


def _cache(arguments: argparse.Namespace, made: Inputs) -> None:
    english, model = made.files(ENGLISH, 1, "text"), arguments.tokenizer
    with harness.scratch() as cache:
        harness.build(english, model, *CURATION, "--cache_dir", cache)
        text, stored, whole = (
            sum(path.stat().st_size for path in paths if path.is_file())
            for paths in (english.iterdir(), cache.rglob("*.pack"), cache.rglob("*"))
        )
        build = functools.partial(harness.build, english, model, "--max_encoder_length", 1024)
        rivals = {PLAIN: build, "cached": functools.partial(build, *CURATION, "--cache_dir", cache)}
        harness.ratio(harness.compare(rivals, arguments.rounds), "wall", "cached", PLAIN)
    print(
        f"The stored corpus is {stored / text:.0%} of the text, and the cache {whole / text:.0%}."
    )
    print(f"The trace is {_trace_share(english, model):.2%} of the shards.")


def _datatrove(arguments: argparse.Namespace, made: Inputs) -> None:
    jsonl = made.files(ENGLISH, 1, "jsonl")

    def peer(job: str) -> Cost:
        with harness.scratch() as out:
            return harness.run([arguments.peers, PEERS, job, jsonl, out])[0]

    build = functools.partial(harness.build, jsonl, arguments.tokenizer)
    rivals = {
        "near": lambda: build("--dedup", "near"),
        "datatrove, near": lambda: peer("with_minhash"),
        "gopher": lambda: build("--quality", "gopher"),
        "datatrove, gopher": lambda: peer("with_gopher"),
    }
    costs = harness.compare(rivals, arguments.rounds)
    for name in ("near", "gopher"):
        harness.ratio(costs, "wall", f"datatrove, {name}", name)


JOBS = {"scale": _scale, "cache": _cache, "datatrove": _datatrove}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--job", choices=JOBS, required=True)
    parser.add_argument("--peers", help="The Python of an environment made from peers.txt")
    inputs.add_keep_flag(parser)
    arguments = parser.parse_args()
    if arguments.job == "datatrove" and not arguments.peers:
        parser.error("--job datatrove needs --peers.")
    with inputs.opened(arguments) as made:
        JOBS[arguments.job](arguments, made)


if __name__ == "__main__":
    main()
