"""`prep.load` beside BigBird's own `input_fn`, on the English corpus."""

import os
import statistics
import sys
from pathlib import Path

from benchmarks import harness


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--bigbird", nargs=2, metavar=("PYTHON", "CHECKOUT"), required=True)
    arguments = parser.parse_args()
    english, model = arguments.corpus / "english", arguments.tokenizer
    script = Path(__file__).with_name("loader_rate.py")
    with harness.scratch() as folder:
        built = {"text": folder / "english/1.0.0", "tokens": folder / "tokens"}
        for format, out in built.items():
            harness.build(english, model, "--format", format, "--out", out)
        commands = {
            "BigBird, text": [arguments.bigbird[0], script, "bigbird", folder],
            "prep, tokens": [sys.executable, script, "prep", built["tokens"]],
            "prep, text": [sys.executable, script, "prep", built["text"]],
            "prep, text files": [sys.executable, script, "prep", english],
        }
        environment = os.environ | {"PYTHONPATH": arguments.bigbird[1]}
        rounds = [
            [
                float(harness.run([*c, model], env=environment)[1].split()[-1])
                for c in commands.values()
            ]
            for _ in range(arguments.rounds)
        ]
    for index, name in enumerate(commands):
        rate = statistics.median(rates[index] for rates in rounds)
        times = statistics.median(rates[index] / rates[0] for rates in rounds)
        print(f"{name:<18}{rate / 1e6:6.2f} M tokens a CPU-second, {times:.1f} times BigBird's")


if __name__ == "__main__":
    main()
