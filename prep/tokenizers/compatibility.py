"""Which combinations of tokenizer and format work where, said before any data is read."""

import logging
from collections.abc import Mapping
from typing import Any

from prep.config import Config
from prep.errors import UsageError
from prep.records import names as layout

_BIGBIRD_IDS = {"pad": 0, "cls": 65, "sep": 66, "mask": 67}

log = logging.getLogger("prep")


def require_mask(label: str, mask: int | None, alternative: str = "") -> None:
    if mask is None:
        raise UsageError(
            f"{label} has no mask token, so nothing can be masked with it. Train a vocabulary that "
            f"has one with `prep vocab`{alternative}."
        )


def bigbird_obstacle(tokenizer: Mapping[str, Any]) -> str | None:
    """Why BigBird's model cannot train with this tokenizer, as a manifest describes it."""
    if tokenizer["file"] != layout.SENTENCEPIECE:
        return "it reads only SentencePiece models"
    if tokenizer["ids"]["mask"] is None:
        return "the tokenizer has no mask token"
    if tokenizer["ids"]["pad"] != 0:
        return "it takes id 0, and no other, for padding"
    return None


def fits_bigbird_masker(tokenizer: Mapping[str, Any]) -> bool:
    return not bigbird_obstacle(tokenizer) and _BIGBIRD_IDS.items() <= tokenizer["ids"].items()


def warn_of_cap(length: int, predictions: int, probability: float) -> None:
    wanted = round(probability * (length - 2))
    if predictions < 0.9 * wanted and predictions < wanted - 1:
        log.warning(
            "max_predictions_per_seq %d caps the mask rate at %.1f%%. For %.0f%%, set it to %d.",
            predictions,
            100 * predictions / (length - 2),
            100 * probability,
            wanted,
        )


def check(config: Config, label: str, tokenizer: Mapping[str, Any]) -> None:
    mask = tokenizer["ids"]["mask"]
    if config.format == "masked":
        require_mask(label, mask, ", or build --format tokens")
    elif mask is None:
        log.warning("%s has no mask token, so prep.load cannot mask this dataset.", label)
    if config.format == "text" and not fits_bigbird_masker(tokenizer):
        log.warning(
            "BigBird's own masker has fixed ids (pad 0, [CLS] 65, [SEP] 66, [MASK] 67), which do "
            "not fit %s. `prep vocab` trains a vocabulary that they fit.",
            label,
        )
    elif obstacle := bigbird_obstacle(tokenizer):
        log.warning("BigBird cannot train with %s: %s.", label, obstacle)
    if config.format == "text" and tokenizer["file"] != layout.SENTENCEPIECE:
        log.warning("prep.load can tokenise text only with SentencePiece. Use --format tokens.")
