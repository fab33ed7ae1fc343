"""Holds many seeded scenarios to the reference model, or shows that they notice faults."""

import argparse
import logging
import sys
from collections import Counter
from collections.abc import Iterator

from tests.reference.check import Mismatch, check
from tests.reference.faults import FAULTS, with_fault
from tests.reference.jobs import scenario_of


def _mismatches(seeds: range, outcomes: Counter[str]) -> Iterator[tuple[int, Mismatch]]:
    for seed in seeds:
        try:
            outcomes += check(scenario_of(seed))
        except Mismatch as mismatch:
            yield seed, mismatch


def _notices(fault: str, seeds: range) -> bool:
    with with_fault(fault):
        seed, _ = next(_mismatches(seeds, Counter()), (None, None))
    print(f"If {fault}: {'NOT NOTICED' if seed is None else f'seed {seed}'}", flush=True)
    return seed is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--first", type=int, default=0, help="The first seed")
    parser.add_argument(
        "--with_faults",
        action="store_true",
        help="Put each fault into the product in turn, and run seeds until one reports it",
    )
    arguments = parser.parse_args()
    logging.getLogger("prep").setLevel(logging.ERROR)
    seeds = range(arguments.first, arguments.first + arguments.seeds)
    if arguments.with_faults:
        unnoticed = [fault for fault in FAULTS if not _notices(fault, seeds)]
        sys.exit(1 if unnoticed else 0)

    outcomes, failed = Counter[str](), 0
    for seed, mismatch in _mismatches(seeds, outcomes):
        failed += 1
        print(f"Seed {seed}: {mismatch}", file=sys.stderr, flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{outcome}: {count:,}")
    print(f"{failed:,} of {len(seeds):,} seeds differ from the model.")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
