"""Byte-level BPE in the core, beside `tokenizers`: its speed, and whether ids are equal.

Run it where `tokenizers` is older than 1.0, as it is beside `transformers`.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import tokenizers

from benchmarks import harness
from benchmarks.encoder import corpora
from prep import display
from prep.iterables import batched
from prep.tokenizers import core_bpe

_BATCH = 32
# It is given a file of texts and the tokenizer, and prints its CPU seconds.
_NEWER_LIBRARY = """
import json, sys, time, tokenizers
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[2]).compile()
texts = json.load(open(sys.argv[1]))
start = time.process_time()
for text in texts:
    tokenizer.encode(text, add_special_tokens=False)
print(time.process_time() - start)
"""


def _compare(path: Path, texts: list[str]) -> tuple[int, float, float]:
    """The batches whose ids differ, and the CPU seconds of the core and of the library."""
    encoder, library = (
        core_bpe.encoder_for(path.read_bytes()),
        tokenizers.Tokenizer.from_file(str(path)),
    )
    assert encoder, f"The core leaves {path} to the library."
    library.encode_special_tokens = True
    batches, start = list(batched(texts, _BATCH)), time.process_time()
    found = [encoder.encode(batch)[0] for batch in batches]
    middle, differing = time.process_time(), 0
    for batch, ids in zip(batches, found, strict=True):
        encodings = library.encode_batch_fast(batch, add_special_tokens=False)
        differing += ids.tolist() != [index for encoding in encodings for index in encoding.ids]
    return differing, middle - start, time.process_time() - middle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="The folder that make_corpus filled")
    parser.add_argument("tokenizers", type=Path, nargs="+", help="Each is a tokenizer.json")
    parser.add_argument("--newer", required=True, help="A Python that has tokenizers 1.0")
    arguments = parser.parse_args()
    rows = [["Tokenizer", "Corpus", "Batches that differ", "MB/s", "The library", "Version 1.0"]]
    for name, texts in corpora(arguments.corpus).items():
        size = sum(len(text.encode()) for text in texts) / 1e6
        with harness.scratch() as folder:
            (folder / "texts").write_text(json.dumps(texts))
            for path in arguments.tokenizers:
                differing, *seconds = _compare(path, texts)
                command = [arguments.newer, "-c", _NEWER_LIBRARY, folder / "texts", path]
                seconds.append(float(harness.run(command)[1]))
                rows.append(
                    [str(path), name, str(differing), *(f"{size / one:.0f}" for one in seconds)]
                )
    print(display.table(rows))
    sys.exit(any(row[2] != "0" for row in rows[1:]))


if __name__ == "__main__":
    main()
