"""The defaults that depend on the tokenizer: the length of a row, and what becomes of newlines."""

import dataclasses
import logging

from prep.config import Config
from prep.options.values import UpTo
from prep.tokenizers import compatibility, markers, training
from prep.tokenizers.base import Tokenizer

log = logging.getLogger("prep")


def fit_to_tokenizer(config: Config, tokenizer: Tokenizer | None) -> Config:
    """Fills in the options that the user left open, to suit the tokenizer.

    Args:
      config: The options as the user gave them.
      tokenizer: None if a vocabulary is to be trained.
    """
    if tokenizer is None:
        markers.require_special_tokens(training.SPECIAL_PIECES, config.bos_token, config.eos_token)
    return dataclasses.replace(
        config,
        max_encoder_length=_row_length(config.max_encoder_length, tokenizer),
        substitute_newline=compatibility.newline_for(config, tokenizer),
    )


def _row_length(wanted: int, tokenizer: Tokenizer | None) -> int:
    """Returns the row length. A default is capped at the limit of the tokenizer's model.

    A length that the user chose is kept, with a warning if it passes that limit.
    """
    if tokenizer is None or tokenizer.max_length is None or wanted <= tokenizer.max_length:
        return wanted
    if isinstance(wanted, UpTo):
        return UpTo(tokenizer.max_length)
    log.warning(
        "max_encoder_length is %d, and the model of %s takes at most %d tokens.",
        wanted,
        tokenizer.label,
        tokenizer.max_length,
    )
    return wanted
