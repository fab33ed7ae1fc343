"""The interface of a tokenizer, and what follows from its pieces alone."""

import abc
import functools
import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from prep.errors import UsageError
from prep.tokenizers import vocabulary as v
from prep.tokenizers.vocabulary import Ids, Vocabulary

_USUAL_NAMES = {
    "pad": ("<pad>", "[PAD]"),
    "cls": ("[CLS]", "<cls>", "<s>", "<bos>", "<|begin_of_text|>"),
    "sep": ("[SEP]", "<sep>", "</s>", "<eos>", "<|end_of_text|>", "<|endoftext|>"),
    "mask": ("[MASK]", "<mask>"),
}
_MARKUP = re.compile(r"<[\w|/:][^ ]*>|\[(unused\d+|[A-Z]{3,})\]")
_CLOSERS = "\"')]\u201d\u2019\u00bb\u300d\u300f"
_STOPS = tuple(".!?\u2026\u061f\u0964")
_UNSPACED_STOPS = tuple("\u3002\uff01\uff1f")


class Piece(NamedTuple):
    """A piece as text, without the tokenizer's own marks."""

    text: str
    starts_word: bool
    inside_character: bool = False


class Tokenizer(abc.ABC):
    file_name: str  # What it is called in a dataset's folder.

    def __init__(self, data: bytes, label: str) -> None:
        self.data = data
        self.label = label

    @abc.abstractmethod
    def encode(self, texts: list[str]) -> list[Ids]:
        """Ids with nothing added. Special tokens in the text are spelt out, where it can."""

    @abc.abstractmethod
    def measure(self, text: str) -> tuple[Ids, int]:
        """The library's own ids with nothing added, and the UTF-8 bytes that became unknown."""

    @abc.abstractmethod
    def decode(self, ids: Sequence[int]) -> str: ...

    @abc.abstractmethod
    def piece(self, name: str) -> Piece: ...

    @property
    @abc.abstractmethod
    def names(self) -> list[str]:
        """Each piece in the tokenizer's own spelling, by id."""

    @property
    @abc.abstractmethod
    def declared(self) -> Mapping[str, int]:
        """Ids that the tokenizer's files give for the roles pad, cls, sep, mask and unk."""

    @property
    @abc.abstractmethod
    def controls(self) -> set[int]:
        """Ids that it marks as something other than text."""

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    @functools.cached_property
    def bytes_as_pieces(self) -> np.ndarray:
        """Whether each id is a byte-fallback piece."""
        return np.array([_is_byte(name) for name in self.names])

    def vocabulary(self, stored: Mapping[str, int | None] | None = None) -> Vocabulary:
        """`stored` are the special ids that a dataset was built with."""
        roles = {
            role: next((self.ids[name] for name in names if name in self.ids), None)
            for role, names in _USUAL_NAMES.items()
        }
        roles |= self.declared if stored is None else stored
        sep = roles["sep"]
        if sep is None:
            raise UsageError(
                f"{self.label} has no token that could end a row, such as [SEP] or </s>. "
                "Use another tokenizer, or train one with `prep vocab`."
            )
        pad, cls = (sep if role is None else role for role in (roles["pad"], roles["cls"]))
        unk = roles.get("unk")
        pieces = [self.piece(name) for name in self.names]
        traits = np.array([_traits(piece) for piece in pieces], np.uint8)
        traits[[i for i, name in enumerate(self.names) if _MARKUP.fullmatch(name)]] |= v.RESERVED
        special = {pad, cls, sep, roles["mask"]} | (self.controls - {unk})
        if unk is not None:
            traits[unk] |= v.RESERVED
        traits[[index for index in special if index is not None]] = v.SPECIAL | v.RESERVED
        widths = bytes(min(len(piece.text), 255) for piece in pieces)
        return Vocabulary(pad, cls, sep, roles["mask"], unk, traits.tobytes(), widths)

    def description(self, vocabulary: Vocabulary, trained: bool) -> dict[str, Any]:
        """What a manifest says of it."""
        return {
            "file": self.file_name,
            "sha256": hashlib.sha256(self.data).hexdigest(),
            "size": len(vocabulary),
            "ids": vocabulary.special_ids,
            "trained": trained,
        }

    def spelling(self, special: int, vocabulary: Vocabulary) -> list[int]:
        """Ordinary ids that read as a special token's name: [MASK] -> '[', 'MASK', ']'."""
        name, spelt = self.names[special], []
        while name:
            for size in range(len(name), 0, -1):
                index = self.ids.get(name[:size])
                if index is not None and not vocabulary.traits[index] & v.SPECIAL:
                    break
            else:
                index = self.ids.get(f"<0x{ord(name[0]):02X}>", vocabulary.unk)
            spelt += [] if index is None else [index]
            name = name[size:]
        return spelt

    def without_specials(self, ids: Ids, vocabulary: Vocabulary) -> Ids:
        """The text's own '[MASK]' must not become the token of that name."""
        places = np.flatnonzero(vocabulary.traits.take(ids) & v.SPECIAL)
        parts = np.split(ids, places)
        spelt = [parts[0]]
        for part in parts[1:]:
            spelt += [np.array(self.spelling(int(part[0]), vocabulary), ids.dtype), part[1:]]
        return np.concatenate(spelt)


def _traits(piece: Piece) -> int:
    traits = piece.starts_word * v.STARTS_WORD + piece.inside_character * v.INSIDE_CHARACTER
    if not piece.text[-1:].isalnum():
        bare = piece.text.rstrip(_CLOSERS)
        traits += bare.endswith(_STOPS) * v.ENDS_SENTENCE
        traits += bare.endswith(_UNSPACED_STOPS) * v.ENDS_UNSPACED_SENTENCE
    return traits


def _is_byte(name: str) -> bool:
    return len(name) == 6 and name.startswith("<0x")


def metaspace_piece(name: str) -> Piece:
    """SentencePiece's convention, which many a `tokenizer.json` shares."""
    if _is_byte(name):
        inside = name[3] in "89AB"
        return Piece("" if inside else "\ufffd", False, inside)
    return Piece(name.replace("\u2581", " "), name.startswith("\u2581"))
