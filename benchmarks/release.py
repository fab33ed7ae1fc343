"""This checkout beside an earlier release: the time that each takes, and the bytes it writes."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

from benchmarks import harness
from benchmarks.curation import CURATION
from benchmarks.harness import Cost
from tests.support.builds import digests

CHECKOUT = Path(__file__).parents[1]
TRAINED = "no tokenizer"
JOBS = {
    "masked": ["english"],
    "masked, multilingual": ["multilingual"],
    "text": ["english", "--format", "text"],
    "a document a line": ["english", "--format", "tokens", "--documents", "line"],
    "a document a file": ["english", "--format", "tokens", "--documents", "file"],
    "multilingual": ["multilingual", "--format", "tokens"],
    TRAINED: ["english"],
    "curated": ["english", *CURATION],
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--release", required=True, help="Its commit or tag")
    parser.add_argument("--job", choices=JOBS, action="append", help="Default: all")
    arguments = parser.parse_args()
    jobs = arguments.job or list(JOBS)
    shards: dict[str, list[str]] = {}

    tokens: dict[str, dict[str, int]] = {}

    def build(name: str, job: str, code: Path) -> Cost:
        folder, *flags = JOBS[job]
        command = [sys.executable, "-m", "prep", "build", arguments.corpus.resolve() / folder]
        if job != TRAINED:
            command += ["--tokenizer", os.path.abspath(arguments.tokenizer)]
        with harness.scratch() as out:
            cost, _ = harness.run([*command, *flags, "--out", out], cwd=code)
            files = sorted(digests(out).items())
            tokens[name] = json.loads((out / "manifest.json").read_text())["counts"]["tokens"]
        shards[name] = [digest for file, digest in files if ".tfrecord" in file]
        return cost

    with harness.scratch() as release:
        archive = subprocess.check_output(["git", "archive", arguments.release], cwd=CHECKOUT)
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        if (release / "prep/_core").exists():
            compile_core = [sys.executable, "setup.py", "--quiet", "build_ext", "--inplace"]
            subprocess.run(compile_core, cwd=release, check=True)
        for code in (release, CHECKOUT):
            subprocess.run([sys.executable, "-m", "compileall", "-q", code / "prep"], check=True)
        rivals = {}
        for job in jobs:
            for name, code in ((f"{job}, before", release), (f"{job}, now", CHECKOUT)):
                rivals[name] = functools.partial(build, name, job, code)
        costs = harness.compare(rivals, arguments.rounds)

    for job in jobs:
        now, before = f"{job}, now", f"{job}, before"
        harness.ratio(costs, "wall", now, before)
        harness.ratio(costs, "cpu", now, before)
        print("The shards are the same." if shards[now] == shards[before] else "The shards differ.")
        if job == TRAINED:
            print(f"Held-out tokens: {tokens[before]['test']:,}, now {tokens[now]['test']:,}.")


if __name__ == "__main__":
    main()
