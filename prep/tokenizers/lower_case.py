"""Puts `do_lower_case` into a SentencePiece model, so that whatever opens the model honours it."""

import sys
import unicodedata

import sentencepiece

_ERRORS_ONLY = 2
_UNASSIGNED = ("Cn", "Co", "Cs")


def with_lower_casing(model: bytes, keep_accents: bool) -> bytes:
    """Returns the model with a character map that also lowers the case.

    The new map is appended to the model's bytes, and protobuf merges it over the old one.
    """

    def fold(text: str) -> str:
        if not keep_accents:
            decomposed = unicodedata.normalize("NFKD", text)
            text = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
        return text.lower()

    sentencepiece.set_min_log_level(_ERRORS_ONLY)
    normalizer = sentencepiece.SentencePieceNormalizer(model_proto=model)
    try:
        model_rules = dict(normalizer.decompile())
    except (RuntimeError, ValueError):  # It has none.
        model_rules = {}
    rules = {source: fold(target) for source, target in model_rules.items()}
    for character in map(chr, range(1, sys.maxunicode + 1)):
        if (
            character not in rules
            and unicodedata.category(character) not in _UNASSIGNED
            and fold(character) != character
        ):
            rules[character] = fold(character)
    changes = sorted((source, target) for source, target in rules.items() if source != target)
    compiled = sentencepiece.SentencePieceNormalizer(norm_map=changes)
    return model + compiled.serialized_model_proto()  # That holds the map, and nothing else.
