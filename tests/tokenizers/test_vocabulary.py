"""What a build asks of a tokenizer beside its ids."""

import numpy as np
import pytest

from prep.tokenizers import loading, traits
from prep.tokenizers.vocabulary import Vocabulary
from tests.support.huggingface import WORDPIECES


@pytest.mark.parametrize("special", [{0, 1}, {0, 9}, {4}, {2, 3, 7}, set(range(10))])
def test_a_special_id_is_found_wherever_it_lies(special):
    by_id = bytes(traits.SPECIAL * (index in special) for index in range(10))
    vocabulary = Vocabulary(0, 0, 0, None, None, by_id, bytes(10))
    ordinary = sorted(set(range(10)) - special)
    assert not vocabulary.any_special(np.array(ordinary, np.int32))
    assert all(vocabulary.any_special(np.array([*ordinary, index])) for index in special)


def test_wordpiece_loses_whole_words_anywhere_in_a_long_text():
    tokenizer = loading.parse(WORDPIECES.encode(), "vocab.txt")
    known = "the cats. " * 100
    sample = f"dogs {known}cat\u00e6 {known}dogs.\n{known}\u4e2d"
    assert tokenizer.unknown_bytes(sample.encode()) == 4 + 5 + 4 + 3
    assert tokenizer.measure(sample)[1] == 16 and tokenizer.unknown_bytes(known.encode()) == 0
