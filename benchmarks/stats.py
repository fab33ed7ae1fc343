"""`prep stats` beside a pool for each language that calls `AutoTokenizer`: time and counts."""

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

        def ours() -> harness.Cost:
            flags = ["--tokenizer", arguments.tokenizer, "--json", folder / "a.json"]
            cost = harness.run([harness.PREP, "stats", f"{source}/*", *flags])[0]
            rows = json.loads((folder / "a.json").read_text())
            totals["ours"] = [f"{row['group']} {row['bytes']} {row['tokens']}" for row in rows]
            return cost

        def theirs() -> harness.Cost:
            job = ["with_auto_tokenizer", source, arguments.tokenizer]
            cost, printed = harness.run([arguments.peers, harness.PEERS, *job])
            totals["theirs"] = printed.splitlines()
            return cost

        costs = harness.compare({"AutoTokenizer": theirs, "prep": ours}, arguments.rounds)
    harness.ratio(costs, "wall", "AutoTokenizer", "prep")
    differing = set(totals["ours"]) ^ set(totals["theirs"])
    if differing:
        sys.exit(f"The counts differ: {sorted(differing)}")
    print(f"Bytes and tokens are equal in all {len(totals['ours'])} languages.")


if __name__ == "__main__":
    main()
