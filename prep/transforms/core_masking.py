"""The compiled core's masker, which gives the masks of `masking.Masker` without TensorFlow."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from prep.tokenizers.vocabulary import Ids, Vocabulary
from prep.transforms.mask_settings import MEAN_SPAN_WORDS, ROUNDS, MaskSettings

if TYPE_CHECKING:
    from prep._core import native


@functools.lru_cache(maxsize=1)
def masker(settings: MaskSettings, vocabulary: Vocabulary) -> "native.Masker":
    from prep._core import native

    assert vocabulary.mask is not None
    return native.Masker(
        length=settings.max_encoder_length,
        predictions=settings.predictions,
        probability=settings.masked_lm_prob,
        whole_words=settings.masking != "token",
        spans=settings.masking == "span",
        draws=settings.draws,
        max_whole_word_pieces=settings.max_whole_word_pieces,
        rounds=ROUNDS,
        span_end_probability=1 / MEAN_SPAN_WORDS,
        traits_by_id=vocabulary.trait_bytes,
        mask_id=vocabulary.mask,
    )


def columns(masker: "native.Masker", rows: Ids, seed: int, key: int) -> dict[str, Ids]:
    """The seven features, with each prefix mask as its number of ones."""
    no_ones = np.zeros(len(rows), np.int32)
    return masker.mask(rows, seed, key) | {"segment_ids": no_ones, "next_sentence_labels": no_ones}
