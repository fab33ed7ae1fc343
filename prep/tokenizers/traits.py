"""What packing and masking need to know of a piece, as the bits of one byte."""

from typing import NamedTuple

STARTS_WORD = 1
ENDS_SENTENCE = 2  # If a word starts next.
ENDS_UNSPACED_SENTENCE = 4  # Whatever comes next: the full stops of Chinese and Japanese.
INSIDE_CHARACTER = 8  # It starts with a UTF-8 continuation byte.
RESERVED = 16  # Never drawn at random, though it may be text: <unk>, [unused7], byte fallback.
SPECIAL = 32  # Never text. The highest bit, so that one comparison finds it.

COMBINATIONS = 2 * SPECIAL

_CLOSING_MARKS = "\"')]\u201d\u2019\u00bb\u300d\u300f"
_FULL_STOPS = tuple(".!?\u2026\u061f\u0964")
_UNSPACED_FULL_STOPS = tuple("\u3002\uff01\uff1f")


class Piece(NamedTuple):
    """A piece as text, without the tokenizer's own marks."""

    text: str
    starts_word: bool
    inside_character: bool = False


def piece_traits(piece: Piece) -> int:
    """Returns the traits that follow from a piece's text."""
    traits = 0
    if piece.starts_word:
        traits |= STARTS_WORD
    if piece.inside_character:
        traits |= INSIDE_CHARACTER
    if piece.text[-1:].isalnum():  # As nearly all are.
        return traits
    unclosed = piece.text.rstrip(_CLOSING_MARKS)
    if unclosed.endswith(_FULL_STOPS):
        traits |= ENDS_SENTENCE
    if unclosed.endswith(_UNSPACED_FULL_STOPS):
        traits |= ENDS_UNSPACED_SENTENCE
    return traits
