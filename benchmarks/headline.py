"""Builds of ten times the English corpus, in wall time, beside the peers at their best.

All read the same JSON Lines from the page cache, and write to the temporary folder. The copies of
the corpus are varied, so that a tokenizer's cache meets new words throughout. A peer is tried with
each of its settings, and the fastest then takes turns with our build.
"""

import argparse
import functools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import harness, inputs
from benchmarks.corpora import ENGLISH
from benchmarks.harness import Cost
from benchmarks.inputs import START_UP, Inputs
from benchmarks.matrix.rows import ROBERTA
from prep import Manifest
from prep.tokenizers import loading

# A peer may take a text's own "<s>" for the marker, and we cut a very long document into chunks.
_TOKENS_TOLERANCE = 1e-4

Setting = tuple[object, ...]  # Arguments of a peer's job.


class Contest(NamedTuple):
    """One of our builds, and a peer's job that does about the same.

    Attributes:
      peer: Its name.
      python: The flag that names its Python.
      job: Its function in `peers.py`.
      flags: Those of our build.
      settings: Those to try it with.
      target: The most that our wall time should be, as a share of its own.
      is_bigbirds: Whether both read plain text with BigBird's tokenizer, and not RoBERTa's.
    """

    peer: str
    python: str
    job: str
    flags: Sequence[str]
    settings: Sequence[Setting] = ((),)
    target: float | None = None
    is_bigbirds: bool = False


_TOKENS = ("--format", "tokens", "--substitute_newline", "")  # The peers keep newlines too.
_BIN = ("--file_format", "bin")
_DATASETS_SETTINGS = [  # How it loads, its processes, and its batch size.
    ("in map", 2, 1000),
    ("in map", 2, 100),
    ("in map", 1, 1000),
    ("load_dataset", 2, 1000),
]
_GIGATOKEN_SETTINGS = [(1,), (2,), (8,), (1000,)]  # Files in a call.
CONTESTS = [
    Contest("datasets.map", "fast_peers", "with_datasets", _TOKENS, _DATASETS_SETTINGS, 0.7),
    Contest("gigatoken", "fast_peers", "with_gigatoken", _BIN, _GIGATOKEN_SETTINGS, 1.25),
    Contest("datatrove", "peers", "with_datatrove", _BIN),
    Contest("a stock TFDS builder", "peers", "with_tfds", ("--format", "tokens"), is_bigbirds=True),
]


class _Rivals:
    """Runs both sides of a contest.

    Attributes:
      tokens: The counts of tokens that each side has given.
    """

    def __init__(self, contest: Contest, python: str, tokenizer: str, files: Path) -> None:
        self.tokens: dict[str, set[int]] = {"prep": set(), contest.peer: set()}
        self._contest = contest
        self._python = python
        self._tokenizer = tokenizer
        self._files = files

    def ours(self) -> Cost:
        with harness.scratch() as out:
            files = inputs.warm(self._files)
            cost = harness.build(files, self._tokenizer, *self._contest.flags, "--out", out)
            self.tokens["prep"].add(Manifest.read(out).counts.tokens_read)
        return cost

    def theirs(self, setting: Setting) -> Cost:
        job = [self._contest.job, inputs.warm(self._files), self._tokenizer, *setting]
        with harness.scratch() as out:
            cost, printed = harness.run([self._python, harness.PEERS, *job, out])
        self.tokens[self._contest.peer].add(int(printed.split()[-1]))
        return cost

    def best_setting(self) -> Setting:
        settings = self._contest.settings
        if len(settings) == 1:
            return settings[0]
        costs = {setting: self.theirs(setting) for setting in settings}
        for setting, cost in costs.items():
            print(f"With {setting}: {cost.wall:.1f} s, and {cost.cpu:.1f} of CPU", flush=True)
        return min(settings, key=lambda setting: costs[setting].wall)


def _hold(contest: Contest, arguments: argparse.Namespace, made: Inputs, tokenizer: str) -> None:
    python = getattr(arguments, contest.python)
    input_format = "text" if contest.is_bigbirds else "jsonl"
    warm_up = _Rivals(contest, python, tokenizer, made.files(START_UP, 1, input_format))
    warm_up.theirs(contest.settings[0])

    rivals = _Rivals(contest, python, tokenizer, made.files(ENGLISH, arguments.scale, input_format))
    rivals.ours()  # To warm up. `bin` refuses the single document that the peer had.
    print(f"\n{made.megabytes(ENGLISH, arguments.scale):.0f} MB, beside {contest.peer}", flush=True)
    theirs = functools.partial(rivals.theirs, rivals.best_setting())
    costs = harness.compare({"prep": rivals.ours, contest.peer: theirs}, arguments.rounds)
    for figure in ("wall", "cpu", "peak"):
        harness.ratio(costs, figure, "prep", contest.peer)
    if contest.target:
        print(f"The target for wall time is {contest.target}.")

    print(f"Tokens: {rivals.tokens}", flush=True)
    counts = set.union(*rivals.tokens.values())
    if max(counts) > min(counts) * (1 + _TOKENS_TOLERANCE):
        sys.exit(f"{contest.peer}'s count of tokens differs from ours.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="The folder that make_corpus filled")
    parser.add_argument("--fast_peers", metavar="PYTHON", help="That of fast_peers.txt")
    parser.add_argument("--peers", metavar="PYTHON", help="That of peers.txt. Adds datatrove")
    parser.add_argument("--tokenizer", help="gpt2.model. With --peers, adds a stock TFDS builder")
    parser.add_argument("--scale", type=int, default=10, help="Times the English corpus")
    parser.add_argument("--rounds", type=int, default=5)
    inputs.add_keep_flag(parser)
    arguments = parser.parse_args()
    if not (arguments.fast_peers or arguments.peers):
        parser.error("Name --fast_peers, --peers or both.")
    if arguments.tokenizer and not arguments.peers:
        parser.error("--tokenizer is for the TFDS builder, which needs --peers.")
    with inputs.opened(arguments) as made, harness.scratch() as folder:
        roberta = folder / "tokenizer.json"
        roberta.write_bytes(loading.load(ROBERTA).data)
        for contest in CONTESTS:
            tokenizer = arguments.tokenizer if contest.is_bigbirds else str(roberta)
            if tokenizer and getattr(arguments, contest.python):
                _hold(contest, arguments, made, tokenizer)


if __name__ == "__main__":
    main()
