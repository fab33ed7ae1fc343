"""Holds the builds of many seeded scenarios to the reference model."""

import argparse
import logging
import sys
from collections import Counter

from tests.reference.check import Mismatch, check
from tests.reference.jobs import scenario_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="The first seed")
    arguments = parser.parse_args()
    logging.getLogger("prep").setLevel(logging.ERROR)
    outcomes, failed = Counter[str](), 0
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        try:
            outcomes += check(scenario_of(seed))
        except Mismatch as mismatch:
            failed += 1
            print(f"Seed {seed}: {mismatch}", file=sys.stderr, flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{outcome}: {count:,}")
    print(f"{failed:,} of {arguments.seeds:,} seeds differ from the model.")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
