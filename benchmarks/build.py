"""A masked build of the English corpus, beside bare SentencePiece, its variants and the peers."""

import functools
import os
import sys
from collections.abc import Callable

from benchmarks import harness
from benchmarks.harness import PEERS, Cost

VARIANTS = {
    "prep, length 4096": ["--max_encoder_length", 4096],
    "prep, span": ["--masking", "span"],
    "prep, best_fit": ["--packing", "best_fit"],
    "prep, tokens": ["--format", "tokens"],
}


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--peers", help="The Python of an environment made from peers.txt")
    parser.add_argument("--bert", nargs=2, metavar=("CHECKOUT", "VOCAB_TXT"), help="With --peers")
    arguments = parser.parse_args()
    english, model = arguments.corpus / "english", arguments.tokenizer

    def peer(*job: object) -> Cost:
        with harness.scratch() as out:
            return harness.run([arguments.peers, PEERS, *(str(a).format(out=out) for a in job)])[0]

    def start_up() -> Cost:
        """Twice, and the second counts: the peers' runs push our files out of the page cache."""
        return [harness.build(folder / "tiny.txt", model) for _ in range(2)][1]

    with harness.scratch() as folder:
        (folder / "tiny.txt").write_text("Start-up is the cost of building one sentence.")
        build = functools.partial(harness.build, english, model)
        rivals: dict[str, Callable[[], Cost]] = {
            "prep, start-up": start_up,
            "SentencePiece": lambda: harness.inner(
                [sys.executable, PEERS, "floor", english, model]
            ),
            "prep": build,
            "prep, portable": functools.partial(build, env=os.environ | {"PREP_CORE": "0"}),
            "prep, no tokenizer": functools.partial(harness.build, english, None),
            **{name: functools.partial(build, *flags) for name, flags in VARIANTS.items()},
        }
        peers: dict[str, Callable[[], Cost]] = {}
        if arguments.peers:
            peer("convert", english, model, folder)
            peers["datatrove"] = lambda: peer(
                "with_datatrove", folder, folder / "tokenizer.json", "{out}"
            )
            peers["datasets.map"] = lambda: peer("with_datasets", english, model, "{out}")
            peers["stock TFDS builder"] = lambda: peer("with_tfds", english, model, "{out}")
        if arguments.bert:
            flags = f"--input_file={english}/data_speeches_0.txt --output_file={{out}}/a "
            flags += f"--vocab_file={arguments.bert[1]} --max_seq_length=512 --dupe_factor=1 "
            flags += "--max_predictions_per_seq=75 --do_whole_word_mask --nodo_lower_case"
            peers["BERT, 8 MB only"] = lambda: peer("with_bert", arguments.bert[0], *flags.split())
        costs = harness.compare(rivals | peers, arguments.rounds)

    costs["prep, past start-up"] = [
        Cost(a.wall - b.wall, a.cpu - b.cpu, a.peak)
        for a, b in zip(costs["prep"], costs["prep, start-up"], strict=True)
    ]
    harness.ratio(costs, "wall", "prep", "SentencePiece")
    harness.ratio(costs, "cpu", "prep, past start-up", "SentencePiece")
    harness.ratio(costs, "cpu", "prep, no tokenizer", "SentencePiece")
    for name in ("prep, no tokenizer", "prep, portable", *VARIANTS, *peers):
        harness.ratio(costs, "wall", name, "prep")


if __name__ == "__main__":
    main()
