"""Builds the compiled core's encoder for a `tokenizer.json` whose settings it treats exactly.

    Model                    Normaliser                      Pre-tokenizer             As in
    Byte-level BPE           None, or NFC                    GPT-2's, single digits    RoBERTa
    BPE with byte fallback   None, or spaces to U+2581       None, or Metaspace        Llama 2
    WordPiece                BertNormalizer                  BertPreTokenizer          BERT
    Unigram                  Precompiled, or none            Metaspace, at each space  XLM-R, T5

Import it only if the core is in use. Anything else, such as a key that is not known here, raises
`native.Unsupported`.
"""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np

from prep._core import native
from prep.tokenizers import characters, tokenizer_json
from prep.tokenizers.json_library import Normaliser
from prep.tokenizers.tokenizer_json import SPACE_MARK, Spec
from prep.tokenizers.vocabulary import Ids

_Step = Mapping[str, Any]

_NO_ID = -1
_NO_PREFIX, _PREFIX_ALL, _PREFIX_UNSPACED, _PREFIX_FIRST = range(4)  # As `JsonEncoder::Prefix`.
_PREFIX_BY_SCHEME = {"never": _NO_PREFIX, "always": _PREFIX_UNSPACED, "first": _PREFIX_FIRST}

_PREPEND_MARK = {"type": "Prepend", "prepend": SPACE_MARK}
_MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": SPACE_MARK}
_COLLAPSE_SPACES = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}
_SPLIT_AT_WHITE_SPACE = {"type": "WhitespaceSplit"}
_SPLIT_AFTER_SPACES = {
    "type": "Split",
    "pattern": {"String": " "},
    "behavior": "MergedWithPrevious",
    "invert": False,
}

_KNOWN_KEYS = {
    *("version", "truncation", "padding", "added_tokens"),
    *("normalizer", "pre_tokenizer", "post_processor", "decoder"),
}
_TOKEN_KEYS = {"id", "content", "special", "normalized"}
_TOKEN_KEYS_FOR_LIBRARY = {"lstrip", "rstrip", "single_word"}
_BPE_KEYS = {"type", "vocab", "merges", "unk_token", "fuse_unk", "byte_fallback"}
_WORDPIECE_KEYS = {
    *("type", "vocab", "unk_token"),
    *("continuing_subword_prefix", "max_input_chars_per_word"),
}


class Route(NamedTuple):
    """The core's encoder for a file, and each piece in the file's own spelling, by id."""

    encoder: native.JsonEncoder
    names: list[str]


class _Family(NamedTuple):
    """What differs between the kinds of model.

    Attributes:
      pieces: The model's own, by id.
      search: Finds the ids of a word.
      rewrite: Normalises text for the search, if that needs it.
      prefix: Which parts of a text get a space in front.
      has_space_marks: Whether U+2581 is a space.
      sees_normalised_text: Whether added tokens would be sought in what the library seeks them in.
    """

    pieces: list[str]
    search: native.Search
    rewrite: Callable[[str], str] | None = None
    prefix: int = _NO_PREFIX
    has_space_marks: bool = False
    sees_normalised_text: bool = False


def route_for(spec: Spec) -> Route:
    """Returns the core's encoder. A damaged file may raise any `LookupError` or the like."""
    _require_only(spec.parts, _KNOWN_KEYS)
    normalisers = _steps(spec.parts.get("normalizer"), "normalizers")
    splitters = _steps(spec.parts.get("pre_tokenizer"), "pretokenizers")
    if spec.is_unigram:
        build = _unigram
    elif "merges" not in spec.model:
        build = _wordpiece
    else:
        build = _character_bpe if spec.model.get("byte_fallback") else _byte_bpe
    family = build(spec.model, normalisers, splitters)

    tokens = spec.parts.get("added_tokens") or []
    _require(len({token["content"] for token in tokens}) == len(tokens))  # Else the last one wins.
    rewrite = family.rewrite
    encoder = native.JsonEncoder(
        search=family.search,
        normaliser=native.LearntNormaliser(rewrite, characters.is_dependent) if rewrite else None,
        raw_tokens=[_raw_token(token) for token in tokens if not token["normalized"]],
        normalised_tokens=[
            _normalised_token(token, family) for token in tokens if token["normalized"]
        ],
        prefix=family.prefix,
        has_space_marks=family.has_space_marks,
    )
    return Route(encoder, _with_added_tokens(family.pieces, tokens))


def _require(condition: object) -> None:
    if not condition:
        raise native.Unsupported("the core does not know these settings")


def _require_only(settings: Mapping[str, Any], known: set[str]) -> None:
    _require(not any(settings[key] for key in settings.keys() - known))


def _steps(step: _Step | None, key: str) -> list[_Step]:
    if not step:
        return []
    return list(step[key]) if step["type"] == "Sequence" else [step]


def _types(steps: list[_Step]) -> list[str]:
    return [step["type"] for step in steps]


def _raw_token(token: Mapping[str, Any]) -> tuple[str, int, bool]:
    _require_only(token, _TOKEN_KEYS | _TOKEN_KEYS_FOR_LIBRARY)
    is_plain = not any(map(token.get, _TOKEN_KEYS_FOR_LIBRARY))
    return token["content"], token["id"] if is_plain else _NO_ID, token["special"]


def _normalised_token(token: Mapping[str, Any], family: _Family) -> tuple[str, int, bool]:
    content, index, is_special = _raw_token(token)
    if family.sees_normalised_text:
        _require(not family.rewrite or family.rewrite(content) == content)
        return content, index, is_special
    # Llama 2's <s> is sought as U+2581 and <s>. Any text that could match is left to the library.
    _require(is_special and family.has_space_marks and not {" ", SPACE_MARK} & set(content))
    return content, _NO_ID, is_special


def _with_added_tokens(pieces: list[str], tokens: list[Mapping[str, Any]]) -> list[str]:
    """The library numbers added tokens by itself, so the file's ids must be the ones it gives."""
    names = list(pieces)
    new_names = set()
    for token in tokens:
        if token["id"] == len(names):
            names.append(token["content"])
            new_names.add(token["content"])
        _require(names[token["id"]] == token["content"])
    _require(len(new_names) == len(names) - len(pieces))
    _require(not new_names or new_names.isdisjoint(pieces))
    return names


def _ids_and_pieces(model: Mapping[str, Any]) -> tuple[dict[str, int], list[str]]:
    ids = msgspec.json.decode(model["vocab"], type=dict[str, int])
    _require(sorted(ids.values()) == list(range(len(ids))))
    return ids, sorted(ids, key=ids.__getitem__)


def _merges(model: Mapping[str, Any], ids: Mapping[str, int]) -> Ids:
    """Returns a row for each merge: the ids of its two sides, and of its result."""
    _require_only(model, _BPE_KEYS)
    _require(model.get("type", "BPE") == "BPE")
    listed = msgspec.json.decode(model["merges"], type=list[str | tuple[str, str]])
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in listed)
    rows = ((ids[left], ids[right], ids[left + right]) for left, right in pairs)
    return np.fromiter(itertools.chain.from_iterable(rows), np.int32).reshape(-1, 3)


def _byte_bpe(
    model: Mapping[str, Any], normalisers: list[_Step], splitters: list[_Step]
) -> _Family:
    *before, pattern = splitters
    _require(pattern["type"] == "ByteLevel" and pattern.get("use_regex", True))
    _require(
        not before or (before == [characters.SINGLE_DIGITS] and not pattern["add_prefix_space"])
    )
    _require(normalisers in ([], [{"type": "NFC"}]))
    ids, pieces = _ids_and_pieces(model)
    byte_names = tokenizer_json.names_of_bytes()
    byte_ids = [ids.get(name, _NO_ID) for name in byte_names]
    _require(not model.get("unk_token") or _NO_ID not in byte_ids)
    merges = _merges(model, ids)
    sides = zip(merges[:, 0].tolist(), merges[:, 1].tolist(), strict=True)
    joints = {pieces[left][-1] + pieces[right][0] for left, right in sides}
    kind_of = functools.partial(characters.gpt2_kind, bool(before))
    search = native.byte_bpe(
        byte_ids, merges, list(map(tokenizer_json.bytes_of, joints)), bool(before), kind_of
    )
    return _Family(
        pieces,
        search,
        rewrite=Normaliser(normalisers[0]) if normalisers else None,
        prefix=_PREFIX_UNSPACED if pattern["add_prefix_space"] else _NO_PREFIX,
        sees_normalised_text=True,
    )


def _character_bpe(
    model: Mapping[str, Any], normalisers: list[_Step], splitters: list[_Step]
) -> _Family:
    if normalisers:
        _require(normalisers in ([_MARK_SPACES], [_PREPEND_MARK, _MARK_SPACES]))
        _require(splitters in ([], [_SPLIT_AFTER_SPACES]))  # No space is left for it to find.
        prefix = _PREFIX_ALL if _PREPEND_MARK in normalisers else _NO_PREFIX
    else:
        (metaspace,) = splitters
        prefix = _metaspace_prefix(metaspace, splits=False)
    ids, pieces = _ids_and_pieces(model)
    byte_ids = [ids[name] for name in tokenizer_json.BYTE_FALLBACK_NAMES]
    merges = _merges(model, ids)
    _require(not np.isin(merges, byte_ids).any())
    search = native.character_bpe(pieces, merges, byte_ids)
    return _Family(
        pieces, search, prefix=prefix, has_space_marks=True, sees_normalised_text=not normalisers
    )


def _metaspace_prefix(step: _Step, *, splits: bool) -> int:
    _require(step["type"] == "Metaspace" and step["replacement"] == SPACE_MARK)
    _require(step.get("split", True) == splits and step.get("add_prefix_space", True))
    return _PREFIX_BY_SCHEME[step.get("prepend_scheme", "always")]


def _wordpiece(
    model: Mapping[str, Any], normalisers: list[_Step], splitters: list[_Step]
) -> _Family:
    _require_only(model, _WORDPIECE_KEYS)
    _require(model.get("type", "WordPiece") == "WordPiece")
    _require(_types(normalisers) == ["BertNormalizer"] and splitters == [characters.BERT_WORDS])
    ids, pieces = _ids_and_pieces(model)
    search = native.wordpiece(
        pieces,
        model["continuing_subword_prefix"],
        ids[model["unk_token"]],
        model["max_input_chars_per_word"],
    )
    normalise = Normaliser(normalisers[0])
    return _Family(pieces, search, lambda text: characters.with_bert_spaces(normalise(text)))


def _unigram(model: Mapping[str, Any], normalisers: list[_Step], splitters: list[_Step]) -> _Family:
    _require_only(model, {"type", "vocab", "unk_id"})
    *before, metaspace = splitters
    # The search adds that space to each word itself, so the family has no prefix.
    _require(_metaspace_prefix(metaspace, splits=True) == _PREFIX_UNSPACED)
    collapses_spaces = normalisers[-1:] == [_COLLAPSE_SPACES]
    drops_spaces = before == [_SPLIT_AT_WHITE_SPACE]
    _require(drops_spaces or (collapses_spaces and not before))
    maps = normalisers[:-1] if collapses_spaces else normalisers
    _require(_types(maps) in ([], ["Precompiled"]))

    pieces = tokenizer_json.unigram_pieces(model)
    search = native.json_unigram(pieces, bytes(model["vocab"]), model["unk_id"], drops_spaces)
    normalise: Callable[[str], str] = Normaliser(maps[0]) if maps else str
    if not drops_spaces:
        return _Family(pieces, search, normalise)
    return _Family(pieces, search, lambda text: characters.with_plain_spaces(normalise(text)))
