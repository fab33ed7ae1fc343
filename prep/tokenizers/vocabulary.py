"""What the stages need to know of a tokenizer, without the tokenizer. It pickles small."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.integer[Any]]

LONGEST_WHOLE_WORD = 8  # Pieces. A longer word is masked piece by piece.

# Traits of a piece, as bits.
STARTS_WORD = 1
ENDS_SENTENCE = 2  # If a word starts next.
ENDS_UNSPACED_SENTENCE = 4  # Whatever comes next: the full stops of Chinese and Japanese.
INSIDE_CHARACTER = 8  # Starts with a UTF-8 continuation byte.
RESERVED = 16  # Never drawn at random, though it may be text: <unk>, [unused7], byte fallback.
SPECIAL = 32  # Never text. The highest bit, so that one comparison finds it.


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The special ids, and for each piece its traits and its length in characters.

    A tokenizer with no padding token pads with its separator. One with no start token opens a
    row with its separator.
    """

    pad: int
    cls: int
    sep: int
    mask: int | None
    unk: int | None
    trait_bytes: bytes = dataclasses.field(repr=False)
    width_bytes: bytes = dataclasses.field(repr=False)

    def __len__(self) -> int:
        return len(self.trait_bytes)

    @functools.cached_property
    def traits(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.trait_bytes, np.uint8)

    @property
    def widths(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.width_bytes, np.uint8)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest type that holds an id."""
        return np.dtype("<u2" if len(self) <= 1 << 16 else "<i4")

    @property
    def special_ids(self) -> dict[str, int | None]:
        return {role: getattr(self, role) for role in ("pad", "cls", "sep", "mask", "unk")}

    def having(self, trait: int) -> NDArray[np.bool_]:
        return (self.traits & trait) != 0
