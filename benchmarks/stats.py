"""`prep stats` beside a pool for each language that calls `AutoTokenizer`, and on more text."""

import json
import sys

from benchmarks import harness


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--peers", required=True, help="The Python of the peers' environment")
    arguments = parser.parse_args()
    source = arguments.corpus / "multilingual"
    totals = {}
    with harness.scratch() as folder:
        (folder / "x10").mkdir()
        for file in source.iterdir():
            (folder / "x10" / file.name).write_bytes(file.read_bytes() * 10)

        def ours(inputs: object) -> harness.Cost:
            flags = ["--tokenizer", arguments.tokenizer, "--json", folder / "a.json"]
            cost = harness.run([harness.PREP, "stats", f"{inputs}/*", *flags])[0]
            rows = json.loads((folder / "a.json").read_text())
            totals[inputs] = [f"{row['group']} {row['bytes']} {row['tokens']}" for row in rows]
            return cost

        def theirs() -> harness.Cost:
            job = ["with_auto_tokenizer", source, arguments.tokenizer]
            cost, printed = harness.run([arguments.peers, harness.PEERS, *job])
            totals["theirs"] = printed.splitlines()
            return cost

        rivals = {
            "AutoTokenizer": theirs,
            "prep": lambda: ours(source),
            "prep, x10": lambda: ours(folder / "x10"),
        }
        costs = harness.compare(rivals, arguments.rounds)
    harness.ratio(costs, "wall", "AutoTokenizer", "prep")
    harness.ratio(costs, "peak", "prep, x10", "prep")
    differing = set(totals[source]) ^ set(totals["theirs"])
    if differing:
        sys.exit(f"The counts differ: {sorted(differing)}")
    print(f"Bytes and tokens are equal in all {len(totals[source])} languages.")


if __name__ == "__main__":
    main()
