"""Peak memory where a weight or the number of files is large."""

import functools

from benchmarks import harness

_WORDS = ["water", "stone", "light", "paper", "music"]
_MEMORY = ["--format", "tokens", "--memory", "480MiB"]


def main() -> None:
    arguments = harness.parser(__doc__).parse_args()
    rivals = {}
    with harness.scratch() as folder:
        (folder / "words.txt").write_text("\n".join(_WORDS * 200_000))
        for packing, weight in (("best_fit", 1), ("best_fit", 10), ("full", 10)):
            config = folder / f"{packing}-{weight}.yaml"
            config.write_text(f"inputs: [{{path: {folder}/words.txt, weight: {weight}}}]")
            flags = ["--packing", packing, "--documents", "line", *_MEMORY]
            rivals[f"A million lines, {packing}, weight {weight}"] = functools.partial(
                harness.build, f"--config={config}", arguments.tokenizer, *flags
            )
        for count in (60_000, 600_000):
            (files := folder / str(count)).mkdir()
            for number in range(count):
                (files / f"{number}.txt").write_text(f"The {number}th {_WORDS[number % 5]}.")
            rivals[f"{count:,} files"] = functools.partial(
                harness.build, files, arguments.tokenizer, *_MEMORY
            )
        harness.compare(rivals, arguments.rounds)


if __name__ == "__main__":
    main()
