"""Reads crawls of damaged pages, over many seeds. Each must be a document or a counted drop."""

import argparse

from benchmarks import harness
from tests.support import crawls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3000)
    arguments = parser.parse_args()
    with harness.scratch() as folder:
        for seed in range(arguments.seeds):
            crawls.fuzz(seed, folder)
    print(
        f"None of {arguments.seeds:,} seeds lost a page, stopped a read or crashed the extractor."
    )


if __name__ == "__main__":
    main()
