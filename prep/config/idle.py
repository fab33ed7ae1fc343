"""The options that a record format has no use for. They are refused, so that none is ignored."""

from typing import NamedTuple

from prep.formats import record_formats

_OF_MASKS = ("masking", "masked_lm_prob", "max_predictions_per_seq")
_OF_PACKED_ROWS = ("packing", "dupe_factor")
_OF_TOKENS = ("tokenizer", "vocab_size", "objective", "max_encoder_length")
_OF_MIXTURES = ("max_tokens", "temperature", "max_repeats")


class Idle(NamedTuple):
    """Why some options cannot apply, their names, and what to do instead."""

    reason: str = ""
    options: tuple[str, ...] = ()
    fix: str = "Drop it."

    def message(self, option: str) -> str:
        return f"{self.reason}, so {option} does not apply. {self.fix}"


BY_FORMAT: dict[type[record_formats.RecordFormat], Idle] = {
    record_formats.Masked: Idle(),
    record_formats.Tokens: Idle(),
    record_formats.Text: Idle(
        "The format text holds each passage once, in no row", _OF_PACKED_ROWS
    ),
    record_formats.Causal: Idle(
        "The rows of a causal model have no masks", ("dupe_factor", *_OF_MASKS)
    ),
    record_formats.Flat: Idle(
        "In megatron and bin, a split is one file of whole documents, which the trainer cuts",
        ("max_encoder_length", "shard_size", *_OF_PACKED_ROWS, *_OF_MASKS),
    ),
    record_formats.Documents: Idle(
        "The format documents holds each document once, and no tokens",
        (*_OF_TOKENS, *_OF_MIXTURES, *_OF_PACKED_ROWS, *_OF_MASKS),
        "Set it when you build rows from those documents.",
    ),
}
