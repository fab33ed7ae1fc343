"""Ten times the text, ten copies of each row, one core, and a cluster's limits."""

import functools
import os
import resource

from benchmarks import harness


def one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def cluster_limits() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (4_000_000 << 10,) * 2)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    english, model = arguments.corpus / "english", arguments.tokenizer
    with harness.scratch() as folder:
        small = functools.partial(harness.build, english, model, "--workers", 2)
        large = functools.partial(
            harness.build, harness.repeated(english, folder / "x10", 10), model
        )
        rivals = {
            "x1": small,
            "x1, dupe_factor 10": lambda: small("--dupe_factor", 10),
            "x10": lambda: large("--workers", 2),
            "x10, one core": lambda: large(preexec_fn=one_core),
            "x10, ulimit": lambda: large("--memory", "1.5GiB", preexec_fn=cluster_limits),
        }
        costs = harness.compare(rivals, arguments.rounds)
    harness.ratio(costs, "wall", "x10", "x1")
    harness.ratio(costs, "wall", "x10, one core", "x10")
    harness.ratio(costs, "peak", "x10", "x1")
    harness.ratio(costs, "peak", "x1, dupe_factor 10", "x1")


if __name__ == "__main__":
    main()
