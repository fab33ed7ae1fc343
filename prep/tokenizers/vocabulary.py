"""What packing and masking need to know of a tokenizer, in a form that pickles small."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prep.formats.row_layout import CausalLayout, RowLayout
from prep.tokenizers import traits

Ids = NDArray[np.integer[Any]]

MAX_WHOLE_WORD_PIECES = 8  # A longer word is masked piece by piece.


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The special ids, and a byte of traits and of width for each piece.

    Attributes:
      pad: The padding id; `sep` if the tokenizer has none.
      cls: The id that starts a row; `sep` if the tokenizer has none.
      sep: What ends a document and a row.
      mask: The id of [MASK]; None if there is none.
      unk: The id of <unk>; None if there is none.
      trait_bytes: Each piece's bits, as the module `traits` names them.
      width_bytes: Each piece's length in characters.
      bos: What starts a document in causal rows; None if nothing does.
      eos: What ends one there; None if the rows are not causal.
    """

    pad: int
    cls: int
    sep: int
    mask: int | None
    unk: int | None
    trait_bytes: bytes = dataclasses.field(repr=False)
    width_bytes: bytes = dataclasses.field(repr=False)
    bos: int | None = None
    eos: int | None = None

    def __len__(self) -> int:
        return len(self.trait_bytes)

    @functools.cached_property
    def traits(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.trait_bytes, np.uint8)

    @property
    def widths(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.width_bytes, np.uint8)

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        """The narrowest type that holds an id."""
        return np.dtype("<u2" if len(self) <= 1 << 16 else "<i4")

    def as_bytes(self, index: int | None) -> bytes:
        """Returns an id as the bytes of `dtype`, or b"" for None."""
        return b"" if index is None else np.array(index, self.dtype).tobytes()

    @property
    def is_causal(self) -> bool:
        return self.eos is not None

    @property
    def special_ids(self) -> dict[str, int | None]:
        roles = ["pad", "cls", "sep", "mask", "unk", *(["bos", "eos"] if self.is_causal else [])]
        return {role: getattr(self, role) for role in roles}

    def has_trait(self, trait: int) -> NDArray[np.bool_]:
        """Returns, for each id, whether it has the trait."""
        return (self.traits & trait) != 0

    def any_special(self, ids: Ids) -> bool:
        # Special ids lie at the ends of most vocabularies, so few ids need a look-up.
        first, last = self._longest_ordinary_range
        is_outside = ids < first
        if ids.max(initial=0) > last:
            is_outside |= ids > last
        return bool(self.traits.take(ids[is_outside]).max(initial=0) >= traits.SPECIAL)

    @functools.cached_property
    def _longest_ordinary_range(self) -> tuple[int, int]:
        """The first and the last of the most consecutive ids of which none is special."""
        bounds = np.r_[-1, np.flatnonzero(self.has_trait(traits.SPECIAL)), len(self)]
        widest = np.diff(bounds).argmax()
        return int(bounds[widest]) + 1, int(bounds[widest + 1]) - 1

    def count_unknown(self, ids: Ids) -> int:
        return 0 if self.unk is None else int(np.count_nonzero(ids == self.unk))

    def row_layout(self, length: int) -> RowLayout | CausalLayout:
        if self.eos is not None:
            return CausalLayout(length, bos=self.bos, eos=self.eos, pad=self.pad)
        return RowLayout(length, cls=self.cls, sep=self.sep, pad=self.pad)
