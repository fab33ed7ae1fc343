"""Runs the fault simulation over many seeds, or shows that it misses each check."""

import argparse
import sys

from tests.support.faults import CHECKS
from tests.support.simulation import Simulation, Violation


def _violations(simulation: Simulation, seeds: range, first_only: bool) -> list[str]:
    found = []
    for seed in seeds:
        try:
            simulation.run(seed)
        except Violation as violation:
            found.append(str(violation))
            print(violation, file=sys.stderr, flush=True)  # A long run may be cut off.
            if first_only:
                break
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="The first seed")
    parser.add_argument(
        "--without_checks",
        action="store_true",
        help="Switch off each check in turn, and run seeds until one reports it",
    )
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.seeds)
    if arguments.without_checks:
        unnoticed = 0
        for check in CHECKS:
            found = _violations(Simulation(without=check), seeds, first_only=True)
            print(f"Without {check}: {found[0] if found else 'NOT NOTICED'}", flush=True)
            if not found:
                unnoticed += 1
        sys.exit(1 if unnoticed else 0)

    simulation = Simulation()
    found = _violations(simulation, seeds, first_only=False)
    for name, count in sorted(simulation.counts.items()):
        print(f"{name}: {count:,}")
    print(f"{len(found):,} of {len(seeds):,} seeds broke a rule.")
    sys.exit(1 if found else 0)


if __name__ == "__main__":
    main()
