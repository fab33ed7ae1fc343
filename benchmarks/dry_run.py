"""What `--dry_run` foresees, beside what the build then makes."""

from benchmarks import harness, peers
from benchmarks.harness import PREP
from prep import Config, Manifest
from prep.engine.forecast import dry_run


def main() -> None:
    import pyarrow.parquet

    arguments = harness.parser(__doc__).parse_args()
    english, model = arguments.corpus / "english", arguments.tokenizer
    with harness.scratch() as folder:
        texts = [text for path in sorted(english.iterdir()) for text in peers.documents(path)]
        pyarrow.parquet.write_table(pyarrow.table({"text": texts}), folder / "one_group.parquet")
        inputs = [english, arguments.corpus / "multilingual", folder / "one_group.parquet"]
        for number, path in enumerate([*inputs, harness.repeated(english, folder / "x10", 10)]):
            out = folder / f"out{number}"
            command = [PREP, "build", path, "--tokenizer", model, "--max_unknown", 1, "--out", out]
            foreseen = dry_run.estimate_build(
                Config(inputs=path, tokenizer=model, max_unknown=1, out=out)
            )
            dry, real = (harness.run(command + flags)[0] for flags in (["--dry_run"], []))
            tokens = Manifest.read(out).counts.tokens.total()
            print(
                f"{path.name}: the dry run took {dry.wall:.1f} s. Its tokens are off by "
                f"{foreseen.counts.tokens.total() / tokens - 1:+.1%}. It said "
                f"{foreseen.seconds:.1f} s, and the build took {real.wall:.1f} s.",
                flush=True,
            )


if __name__ == "__main__":
    main()
