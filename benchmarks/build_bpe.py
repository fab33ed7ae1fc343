"""The peers' best case: a byte-level BPE, with the fastest `tokenizers` that each accepts."""

import functools

from benchmarks import harness
from benchmarks.harness import PEERS, Cost


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--bpe", required=True, help="RoBERTa's tokenizer.json")
    parser.add_argument("--datatrove", required=True, help="The Python that runs it")
    parser.add_argument("--datasets", required=True, help="The Python that runs it")
    arguments = parser.parse_args()
    english, bpe = arguments.corpus / "english", arguments.bpe

    def peer(python: str, *job: object) -> Cost:
        with harness.scratch() as out:
            return harness.run([python, PEERS, *job, out])[0]

    with harness.scratch() as folder:
        harness.run([arguments.datatrove, PEERS, "convert", english, arguments.tokenizer, folder])
        peers = {
            "datatrove": lambda: peer(arguments.datatrove, "with_datatrove", folder, bpe),
            "datasets.map": lambda: peer(arguments.datasets, "with_datasets_bpe", english, bpe),
        }
        ours = functools.partial(harness.build, english, bpe)
        causal = {
            "prep, causal": functools.partial(ours, "--objective", "causal"),
            "prep, megatron": functools.partial(ours, "--file_format", "megatron"),
            "datatrove, megatron": lambda: peer(
                arguments.datatrove, "with_megatron_writer", folder, bpe
            ),
        }
        costs = harness.compare({"prep": ours, **peers, **causal}, arguments.rounds)
    harness.ratio(costs, "wall", "prep, megatron", "prep, causal")
    harness.ratio(costs, "wall", "datatrove, megatron", "prep, megatron")
    for name in peers:
        harness.ratio(costs, "wall", name, "prep")


if __name__ == "__main__":
    main()
