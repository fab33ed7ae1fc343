"""Holds each tokenizer's ids equal to those of its own library, on both corpora."""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks import corpora, harness
from prep import display
from prep.iterables import batched
from prep.tokenizers import loading
from prep.tokenizers.base import FlatIds, Tokenizer
from prep.tokenizers.vocabulary import Ids

_BATCH = 32
_HEADER = ["Tokenizer", "Corpus", "Library", "Tokens", "Texts that differ", "MB/s", "The library's"]


def _our_ids(tokenizer: Tokenizer, texts: list[str]) -> tuple[list[Ids], float]:
    """Returns each text's ids, and the CPU seconds that they took."""
    start = time.process_time()
    batches = [tokenizer.encode(batch) for batch in batched(texts, _BATCH)]
    seconds = time.process_time() - start
    return [ids for batch in batches for ids in batch.by_text()], seconds


def _library_ids(
    tokenizer: Tokenizer, texts: list[str], python: str
) -> tuple[list[Ids], float, str]:
    """Returns each text's ids, the CPU seconds that they took, and the library's name."""
    with harness.scratch() as folder:
        files = [folder / name for name in (tokenizer.file_name, "texts.json", "ids.npz")]
        files[0].write_bytes(tokenizer.data)
        files[1].write_text(json.dumps(texts))
        _, printed = harness.run([python, harness.PEERS, "reference_ids", *files])
        library, seconds = json.loads(printed)
        with np.load(files[2]) as saved:
            return FlatIds(saved["ids"], saved["offsets"]).by_text(), seconds, library


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="The folder that make_corpus filled")
    parser.add_argument("tokenizers", nargs="+", help="Whatever --tokenizer takes")
    parser.add_argument(
        "--library", default=sys.executable, metavar="PYTHON", help="One with another version"
    )
    arguments = parser.parse_args()
    texts_by_corpus = {
        "English": corpora.english(arguments.corpus),
        "multilingual": corpora.multilingual(arguments.corpus),
    }
    rows, faults = [_HEADER], []
    for name in arguments.tokenizers:
        tokenizer = loading.load(name)
        tokenizer.encode([corpora.START_UP_TEXT])  # Its encoder opens on first use.
        for corpus, texts in texts_by_corpus.items():
            ours, our_seconds = _our_ids(tokenizer, texts)
            theirs, their_seconds, library = _library_ids(tokenizer, texts, arguments.library)
            pairs = enumerate(zip(ours, theirs, strict=True))
            differing = [number for number, pair in pairs if not np.array_equal(*pair)]
            if differing:
                faults.append(f"{name} first differs on {corpus} document {differing[0]}.")
            megabytes = corpora.size(texts) / 1e6
            counts = (f"{count:,}" for count in (sum(map(len, ours)), len(differing)))
            speeds = (f"{megabytes / seconds:.0f}" for seconds in (our_seconds, their_seconds))
            rows.append([name, corpus, library, *counts, *speeds])
    print(display.table(rows, left_columns=3))
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
