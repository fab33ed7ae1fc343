"""Kills builds at evenly spread moments, runs each again, and compares the bytes."""

import subprocess
import sys
import time

from benchmarks import harness
from tests.support.builds import digests


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(rounds=20)
    arguments = parser.parse_args()
    command = [harness.PREP, "build", str(arguments.corpus / "english"), "--shard_size", "8MB"]
    command += ["--tokenizer", arguments.tokenizer, "--out"]
    with harness.scratch() as out:
        wall, expected = harness.run([*command, out])[0].wall, digests(out)
    killed = 0
    while killed < arguments.rounds:
        with harness.scratch() as out:
            moment = wall * (killed + 1) / (arguments.rounds + 1)
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen([*command, out], **quiet)
            time.sleep(moment)
            process.kill()
            if process.wait() == 0:  # It was too quick this time, so the kill does not count.
                wall *= 0.95
                continue
            killed += 1
            done = [len(list(out.glob(f".prep-work/*/{s}-*.json"))) for s in ("scatter", "gather")]
            rerun = harness.run([*command, out])[0].wall
            print(f"{moment:4.1f} s: {done[0]} units, {done[1]} shards kept; rerun {rerun:.1f} s")
            if digests(out) != expected:
                sys.exit("The bytes differ.")
    print(f"The same bytes after each of {killed} kills.")


if __name__ == "__main__":
    main()
