import math
import runpy

import pytest

from tests.support import text
from tests.support.text import processor


@pytest.mark.slow
def test_the_keras_example_learns_from_context(build, model):
    """Each row repeats one word, and all words are as common: frequencies alone give log(words)."""
    pieces = processor(model).id_to_piece(list(range(101, 400)))
    words = [piece[1:] for piece in pieces if piece[0] == "\u2581" and piece[1:].islower()][:8]
    corpus = "\n\n".join(f"{word} " * 30 for word in words * 40)
    built = build(corpus, format="tokens", packing="document", max_encoder_length=32)
    example = runpy.run_path(str(text.ROOT / "examples" / "keras_mlm.py"))
    losses = example["train"](built.folder, 80)
    assert max(losses[-5:]) < math.log(len(words)) / 2
