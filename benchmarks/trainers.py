"""PyTorch's loader beside `datasets`, a reader's memory, and `AutoTokenizer`'s ids.

It needs the extras `test` and `trainers`.
"""

import functools
import itertools
import random
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks import corpora, harness
from benchmarks.harness import PREP, Cost
from prep.formats import names
from prep.tokenizers.traits import SPECIAL

BATCH_SIZE = 32
RECORDS = 12_800
LENGTH = 512
PEER = "datasets"
FILE_FORMATS = (names.TFRECORD, names.ARRAY_RECORD, names.PARQUET)


def read(kind: str, folder: str) -> None:
    """Prints the wall and CPU seconds that PyTorch's loader takes, in this one process."""
    import torch

    torch.set_num_threads(1)
    source: Any
    collate: Any = None
    if kind == PEER:
        import datasets
        import transformers

        source = datasets.load_dataset(folder, split="train", cache_dir=f"{folder}-cache")
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        collate = transformers.DataCollatorForLanguageModeling(tokenizer)
    else:
        import prep

        source = prep.data_source(folder, for_transformers=True)
    order = random.Random(0).sample(range(len(source)), RECORDS)
    loader = torch.utils.data.DataLoader(source, BATCH_SIZE, sampler=order, collate_fn=collate)
    next(iter(loader))
    wall, cpu = time.monotonic(), time.process_time()
    assert sum(batch["labels"].numel() for batch in loader) == RECORDS * LENGTH
    print(time.monotonic() - wall, time.process_time() - cpu)


def read_all(folder: str) -> None:
    """Every record, in a random order, with neither PyTorch nor a list of the order in memory."""
    import prep

    source = prep.data_source(folder)
    for _ in range(len(source) // BATCH_SIZE):
        source.__getitems__(random.sample(range(len(source)), BATCH_SIZE))


def _in_own_process(function: str, *arguments: object) -> list[object]:
    call = f"trainers.{function}(*{list(map(str, arguments))})"
    return [sys.executable, "-c", f"from benchmarks import trainers; {call}"]


def _reading(english: Path, model: str, rounds: int, folder: Path) -> None:
    def build(name: str, *flags: object) -> Path:
        options = ["--tokenizer", model, "--format", "tokens", "--out", folder / name]
        harness.run([PREP, "build", english, *options, *flags])
        return folder / name

    def measure(kind: str, dataset: Path) -> Cost:
        return harness.inner(_in_own_process("read", kind, dataset))

    built = {own: build(own, "--file_format", own) for own in FILE_FORMATS}
    built[PEER] = built["parquet"]
    rivals = {kind: functools.partial(measure, kind, own) for kind, own in built.items()}
    costs = harness.compare(rivals, rounds)
    for kind, own in costs.items():
        rate = RECORDS * LENGTH / sorted(cost.cpu for cost in own)[len(own) // 2]
        print(f"{kind}: {rate / 1e6:.2f} million tokens a CPU-second")
        harness.ratio(costs, "cpu", PEER, kind)
    larger = build("larger", "--dupe_factor", 10, "--shard_size", "1GB")
    for dataset in (built["tfrecord"], larger):
        cost, _ = harness.run(_in_own_process("read_all", dataset))
        size = sum(path.stat().st_size for path in dataset.glob("train.tfrecord*"))
        print(f"Reading {size / 1e6:.0f} MB of shards takes {cost.peak / 1e6:.0f} MB of memory.")


def _ids(corpus: Path, tokenizers: list[str], folder: Path) -> None:
    import transformers

    from prep.dataset.reader import DatasetReader

    files = sorted(corpus.glob("english/*"))
    texts = [
        text.replace("\n", " ") for text in corpora.english(corpus) + corpora.multilingual(corpus)
    ]
    for number, name in enumerate(tokenizers):
        out, flags = folder / f"ids{number}", ["--tokenizer", name] if name else []
        harness.run([PREP, "build", files[-1], *flags, "--format", "tokens", "--out", out])
        dataset, theirs = DatasetReader(str(out)), transformers.AutoTokenizer.from_pretrained(out)
        special = list(
            itertools.compress(dataset.tokenizer.names, dataset.vocabulary.has_trait(SPECIAL))
        )
        differing = [0, 0]
        for text in texts:
            encoded = dataset.tokenizer.encode([text])
            ours = dataset.tokenizer.escape_special_tokens(encoded, dataset.vocabulary).ids.tolist()
            if theirs.encode(text, add_special_tokens=False, verbose=False) != ours:
                differing[any(token in text for token in special)] += 1
        print(
            f"{name or 'A trained vocabulary'}: of {len(texts):,} documents, {differing[1]} that "
            f"spell a special token differ, and {differing[0]} others.",
            flush=True,
        )


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--ids", nargs="*", metavar="TOKENIZER", help="Compare ids, for these too")
    arguments = parser.parse_args()
    english, model = arguments.corpus / "english", arguments.tokenizer
    with harness.scratch() as folder:
        if arguments.ids is not None:
            _ids(arguments.corpus, [model, "", *arguments.ids], folder)
            return
        _reading(english, model, arguments.rounds, folder)


if __name__ == "__main__":
    main()
