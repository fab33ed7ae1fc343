"""`prep.load` beside BigBird's own `input_fn`, on the English corpus."""

import os
import statistics

from benchmarks import harness
from benchmarks.matrix.interfaces import Job, time_loader

BIGBIRD = "BigBird, text"


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--bigbird", nargs=2, metavar=("PYTHON", "CHECKOUT"), required=True)
    arguments = parser.parse_args()
    english, model = arguments.corpus / "english", arguments.tokenizer
    python, checkout = arguments.bigbird

    def theirs() -> float:
        command = [python, harness.PEERS, "with_bigbird", data_dir, model]
        return float(harness.run(command, env=os.environ | {"PYTHONPATH": checkout})[1].split()[-1])

    def ours(record_format: str) -> float | None:
        job = Job(english, {"tokenizer": model, "format": record_format})
        return time_loader("prep.load", job).tokens_per_second

    with harness.scratch() as data_dir:
        harness.build(english, model, "--format", "text", "--out", data_dir / "english/1.0.0")
        rounds = [
            {BIGBIRD: theirs(), "prep, tokens": ours("tokens"), "prep, text": ours("text")}
            for _ in range(arguments.rounds)
        ]
    for name in rounds[0]:
        rate = statistics.median(rates[name] for rates in rounds)
        times = statistics.median(rates[name] / rates[BIGBIRD] for rates in rounds)
        print(f"{name:<18}{rate / 1e6:6.2f} M tokens a CPU-second, {times:.1f} times BigBird's")


if __name__ == "__main__":
    main()
