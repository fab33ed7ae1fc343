"""Puts `do_lower_case` into a SentencePiece model, so that whatever opens the model honours it."""

import sys
import unicodedata

import sentencepiece

_ERRORS_ONLY = 2
_UNASSIGNED = ("Cn", "Co", "Cs")


def lower_cased(model: bytes, keep_accents: bool) -> bytes:
    """The model with more bytes at its end, which protobuf merges over its own character map."""

    def fold(text: str) -> str:
        if not keep_accents:
            decomposed = unicodedata.normalize("NFKD", text)
            text = "".join(own for own in decomposed if not unicodedata.combining(own))
        return text.lower()

    sentencepiece.set_min_log_level(_ERRORS_ONLY)
    normalizer = sentencepiece.SentencePieceNormalizer(model_proto=model)
    try:
        own_rules = dict(normalizer.decompile())
    except (RuntimeError, ValueError):  # It has none.
        own_rules = {}
    rules = {source: fold(target) for source, target in own_rules.items()}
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
