"""What each tokenizer, step, format and interface costs for each MB of text, worst first.

A cost is CPU time past start-up, and start-up is the same job on one short document. SP is the cost
of SentencePiece alone with --tokenizer, on one thread, on the English corpus, in the same run.
"""

import argparse
import json
import re
import statistics
import sys
from pathlib import Path

from benchmarks import harness, inputs
from benchmarks.corpora import CORPORA
from benchmarks.matrix import report
from benchmarks.matrix.measuring import Case, Meter, job_for
from benchmarks.matrix.report import Result
from benchmarks.matrix.rows import ROWS


def _parser() -> argparse.ArgumentParser:
    parser = harness.parser(__doc__, rounds=1)
    parser.add_argument("--rows", default="", metavar="REGEX", help="Only rows whose name has it")
    parser.add_argument("--targets", action="store_true", help="Only rows that have a target")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--scales", nargs="+", type=int, default=[1], help="Such as 1 10")
    parser.add_argument("--json", type=Path, metavar="FILE", help="Save the results")
    parser.add_argument("--list", action="store_true", help="Name the cases, and run nothing")
    inputs.add_keep_flag(parser)
    return parser


def _cases(arguments: argparse.Namespace) -> list[Case]:
    return [
        Case(row, corpus, scale)
        for row in ROWS
        if re.search(arguments.rows, row.name, re.IGNORECASE)
        if row.targets or not arguments.targets
        for corpus in row.corpora
        if corpus in arguments.corpora
        for scale in arguments.scales
    ]


def _measure(cases: list[Case], meter: Meter, rounds: int) -> list[Result]:
    """Measures each case in each round. A failure loses one figure, and Ctrl-C keeps the rest."""
    results = [Result(case, []) for case in cases]
    try:
        for _ in range(rounds):
            meter.start_round()
            for number, (case, figures) in enumerate(results, 1):
                try:
                    figures.append(meter.measure(case))
                    outcome = f"{figures[-1].sp:.2f} SP"
                except harness.CommandFailed as failure:
                    outcome = str(failure)
                print(f"{number}/{len(cases)} {case}: {outcome}", file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
    return results


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    cases = _cases(arguments)
    if not cases:
        parser.error("No row is left to run. --list alone names them all.")
    if arguments.list:
        print(*cases, sep="\n")
        return
    with inputs.opened(arguments) as made:
        print("Making the inputs.", file=sys.stderr, flush=True)
        for case in cases:
            job_for(case, made, arguments.tokenizer)
        meter = Meter(made, arguments.tokenizer)
        results = _measure(cases, meter, arguments.rounds)

    if measured := [result for result in results if result.rounds]:
        seconds = meter.sp_seconds
        print(report.table(measured))
        print(
            f"\nSP took {statistics.median(seconds):.2f} CPU seconds "
            f"({min(seconds):.2f}-{max(seconds):.2f}). "
            "benchmarks.headline and benchmarks.crawl have the targets against peers."
        )
        if arguments.json:
            saved = {"sp_seconds": seconds, "results": report.as_json(measured)}
            arguments.json.write_text(json.dumps(saved, indent=1))
    if missing := [str(case) for case, figures in results if len(figures) < arguments.rounds]:
        sys.exit("Not measured in every round:\n  " + "\n  ".join(missing))


if __name__ == "__main__":
    main()
