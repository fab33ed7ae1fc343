"""The defaults that depend on the tokenizer: the length of a row, and what becomes of newlines."""

import dataclasses
import logging

from prep.config import Config
from prep.config.settings import record_format_of
from prep.options.values import UpTo
from prep.tokenizers import compatibility, markers, training
from prep.tokenizers.base import Tokenizer

log = logging.getLogger("prep")


def fitted(config: Config, tokenizer: Tokenizer | None) -> Config:
    """The options, with those that the user left open fitted to the tokenizer.

    Args:
      config: As the user gave it.
      tokenizer: None if a vocabulary is to be trained.
    """
    if tokenizer is None:
        markers.require_among(training.SPECIAL_PIECES, config.bos_token, config.eos_token)
    return dataclasses.replace(
        config,
        max_encoder_length=_length(config.max_encoder_length, tokenizer),
        substitute_newline=_newline(config, tokenizer),
    )


def _length(wanted: int, tokenizer: Tokenizer | None) -> int:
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


def _newline(config: Config, tokenizer: Tokenizer | None) -> str | None:
    """None stays where prose gets spaces and source code keeps its lines."""
    if tokenizer and not tokenizer.spells_newline:
        return compatibility.newline_for(tokenizer, config.substitute_newline)
    if config.substitute_newline is None and (
        config.objective == "causal" or record_format_of(config).holds_documents
    ):
        return ""
    return config.substitute_newline
