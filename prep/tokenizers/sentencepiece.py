"""SentencePiece models. docs/benchmarks.md says why no faster tokenizer stands in."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import sentencepiece

from prep.errors import UsageError
from prep.records import names as layout
from prep.tokenizers.base import Piece, Tokenizer, metaspace_piece
from prep.tokenizers.vocabulary import Ids


class SentencePiece(Tokenizer):
    file_name = layout.SENTENCEPIECE

    def __init__(self, data: bytes, label: str) -> None:
        super().__init__(data, label)
        try:
            self._model: Any = sentencepiece.SentencePieceProcessor(model_proto=data)
        except (RuntimeError, OSError, ValueError):
            raise UsageError(
                f"{label} is not a SentencePiece model, a tokenizer.json or a vocab.txt. "
                "Pass one of those, or leave --tokenizer out to train a vocabulary."
            ) from None

    def encode(self, texts: list[str]) -> list[Ids]:
        if len(texts) == 1:  # For a list it starts a thread, which costs more than a passage.
            return [self._model.encode_as_numpy(texts[0])]
        return self._model.encode_as_numpy(texts, num_threads=1)

    def measure(self, text: str) -> tuple[Ids, int]:
        ids = self._model.encode_as_numpy(text)
        places = (ids == self._model.unk_id()).nonzero()[0].tolist()
        if not places:
            return ids, 0
        spans = self._model.encode_as_offset_mapping(text.encode())["offsets"]
        return ids, sum(spans[place][1] - spans[place][0] for place in places)

    def decode(self, ids: Sequence[int]) -> str:
        return self._model.decode(list(ids))

    def piece(self, name: str) -> Piece:
        return metaspace_piece(name)

    @functools.cached_property
    def names(self) -> list[str]:
        return self._model.id_to_piece(list(range(len(self._model))))

    @property
    def declared(self) -> Mapping[str, int]:
        model = self._model
        roles = {"pad": model.pad_id(), "unk": model.unk_id()}
        roles |= {} if "[CLS]" in self.ids else {"cls": model.bos_id()}
        roles |= {} if "[SEP]" in self.ids else {"sep": model.eos_id()}
        return {role: index for role, index in roles.items() if index >= 0}

    @property
    def controls(self) -> set[int]:
        flags = self._model.is_control(list(range(len(self._model))))
        # BigBird's vocabularies make <s> a user-defined symbol, which text can produce.
        named = {self.ids[name] for name in ("<s>", "</s>") if name in self.ids}
        return named | {index for index, is_control in enumerate(flags) if is_control}
