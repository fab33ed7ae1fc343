"""The core's encoder beside SentencePiece on both corpora: its speed, and whether ids are equal."""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import sentencepiece

from benchmarks import peers
from prep import display
from prep._core import native

_BATCH = 32


def corpora(folder: Path) -> dict[str, list[str]]:
    english, multilingual = (sorted((folder / n).iterdir()) for n in ("english", "multilingual"))
    lines = (line for path in multilingual for line in path.read_bytes().splitlines())
    return {
        "English": [text for path in english for text in peers.documents(path)],
        "multilingual": [json.loads(line)["text"] for line in lines],
    }


def compare(model: bytes, texts: list[str]) -> tuple[int, int, float]:
    """The tokens, the documents whose ids differ, and the library's time over the core's."""
    library = sentencepiece.SentencePieceProcessor(model_proto=model)
    encoder = native.Encoder(model)
    tokens = differing = 0
    ours = theirs = 0.0
    for first in range(0, len(texts), _BATCH):
        batch = texts[first : first + _BATCH]
        start = time.process_time()
        ids, offsets = encoder.encode(batch)
        middle = time.process_time()
        expected = library.encode_as_numpy(batch, num_threads=1)
        ours += middle - start
        theirs += time.process_time() - middle
        tokens += len(ids)
        pairs = zip(np.split(ids, offsets[1:-1]), expected, strict=True)
        differing += sum(not np.array_equal(*pair) for pair in pairs)
    return tokens, differing, theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="The folder that make_corpus filled")
    parser.add_argument("models", type=Path, nargs="+", help="SentencePiece models")
    arguments = parser.parse_args()
    rows = [["Model", "Corpus", "Tokens", "Documents that differ", "Times as fast"]]
    for name, texts in corpora(arguments.corpus).items():
        for path in arguments.models:
            tokens, differing, speed = compare(path.read_bytes(), texts)
            rows.append([path.name, name, f"{tokens:,}", str(differing), f"{speed:.1f}"])
    print(display.table(rows))
    sys.exit(any(row[3] != "0" for row in rows[1:]))


if __name__ == "__main__":
    main()
