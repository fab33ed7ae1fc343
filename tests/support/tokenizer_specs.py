"""The `tokenizer.json` of each family that the core treats, drawn at random with text to match."""

import base64

from prep.formats.protobuf_messages import message_class
from prep.tokenizers import tokenizer_json
from tests.support import unigram
from tests.support.unigram import MARK

LETTERS = [*"aaabbcs.1'", "\u00e9", "\u4e2d", "\U0001f980"]
ODDITIES = [
    *'  \n\t\r\0\x01\x1c\x85\u00a0\u3000AZ9-_#!"\\\u2014\u00bd\u0663\u03a3\u0130\ufb01\u00a8\ufffd',
    *"\u0301\u0323\u200d\u0600\u1100\u1161\uac00\u0e33\u0915\u094d\U0001f3fb\U0001d165\U0001d16d",
    *(MARK, "  ", "    ", "\r\n", "'ll", "'re", "'t", "b\u0301", "c-"),
    *("<s>", "<unk>", "<mask>", "[X]", "[X]]", "<0x41>"),
]

BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
METASPACE = {"type": "Metaspace", "replacement": MARK, "prepend_scheme": "always"}
MARK_SPACES = {"type": "Replace", "pattern": {"String": " "}, "content": MARK}

_CHARACTER_MAP_SCHEMA = """
name: "test_character_map.proto"
message_type {
  name: "Normaliser"
  field { name: "map" number: 2 label: LABEL_OPTIONAL type: TYPE_BYTES }
}
message_type {
  name: "Model"
  field { name: "normaliser" number: 3 label: LABEL_OPTIONAL type_name: "Normaliser" }
}
"""


def normalisers(*steps):
    return {"type": "Sequence", "normalizers": list(steps)}


def splitters(*steps):
    return {"type": "Sequence", "pretokenizers": list(steps)}


def _spec(rng, model, pieces, normaliser, splitter, may_normalise_tokens=False):
    """Some added tokens are among the model's pieces, and some overlap."""
    names, tokens = list(pieces), []
    ordinary = rng.sample(["[X]", "[X]]", "\n", "  ", "s>"], rng.choice([0, 0, 3]))
    for content in ["<s>", "<mask>", *ordinary]:
        names += [content] * (content not in names)
        tokens.append(
            {
                "id": names.index(content),
                "content": content,
                "special": content not in ordinary,
                "normalized": may_normalise_tokens and rng.random() < 0.5,
                "lstrip": content == "<mask>",
                "rstrip": False,
                "single_word": False,
            }
        )
    parts = {"normalizer": normaliser, "pre_tokenizer": splitter, "model": model}
    return {"version": "1.0", "added_tokens": tokens, **parts}


def _bpe(rng, symbols, common):
    """Several merges may make one piece. `common` are the symbols that take part."""
    parts, merges = list(common), {}
    for _ in range(rng.choice([30, 300])):
        left, right = (rng.choice(parts[: rng.choice([len(common), None])]) for _ in range(2))
        merges[left, right] = None
        parts.append(left + right)
    pieces = list(dict.fromkeys(["<unk>", "<s>", *symbols, *parts]))
    ids = {piece: index for index, piece in enumerate(pieces)}
    return {"type": "BPE", "vocab": ids, "merges": list(merges)}, pieces


def byte_bpe(rng):
    names = tokenizer_json.names_of_bytes()
    common = [names[byte] for byte in "".join([*LETTERS, "   \n\u00a0\u0663le"]).encode()]
    missing = rng.choice([[], [names[0], names[0xE2]]])
    model, pieces = _bpe(rng, [name for name in names if name not in missing], common)
    digits = {"type": "Digits", "individual_digits": True}
    splitter = rng.choice(
        [BYTE_LEVEL, BYTE_LEVEL | {"add_prefix_space": True}, splitters(digits, BYTE_LEVEL)]
    )
    normaliser = rng.choice([None, {"type": "NFC"}])
    return _spec(rng, model, pieces, normaliser, splitter, may_normalise_tokens=True)


def character_bpe(rng):
    model, pieces = _bpe(rng, [*tokenizer_json.BYTE_FALLBACK_NAMES, " "], [*LETTERS, MARK, MARK])
    model |= {"byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"}
    if rng.random() < 0.5:
        scheme = rng.choice(["always", "first", "never"])
        splitter = METASPACE | {"prepend_scheme": scheme, "split": False}
        return _spec(rng, model, pieces, None, splitter, may_normalise_tokens=True)
    normaliser = rng.choice(
        [MARK_SPACES, normalisers({"type": "Prepend", "prepend": MARK}, MARK_SPACES)]
    )
    split = {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious"}
    spec = _spec(rng, model, pieces, normaliser, rng.choice([None, split | {"invert": False}]))
    spec["added_tokens"][0]["normalized"] = rng.random() < 0.5
    return spec


def _random_pieces(rng, prefixes):
    pieces = ["<unk>", "<s>", *(prefix + letter for prefix in prefixes for letter in "abc")]
    for _ in range(rng.choice([20, 200])):
        letters = rng.choices(LETTERS if rng.random() < 0.8 else ODDITIES, k=rng.randint(1, 4))
        pieces.append(rng.choice(prefixes) + "".join(letters))
    return list(dict.fromkeys(pieces))


def wordpiece(rng):
    characters = [prefix + odd for odd in ODDITIES for prefix in ("", "##") if rng.random() < 0.8]
    pieces = list(dict.fromkeys([*_random_pieces(rng, ["", "##"]), *characters]))
    model = {
        "type": "WordPiece",
        "vocab": {piece: index for index, piece in enumerate(pieces)},
        "unk_token": "<unk>",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": rng.choice([5, 100]),
    }
    flags = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    normaliser = {"type": "BertNormalizer"} | {flag: rng.random() < 0.6 for flag in flags}
    return _spec(rng, model, pieces, normaliser, {"type": "BertPreTokenizer"})


def json_unigram(rng):
    """All paths nearly tie, and the scores have so many digits that parsers differ on them."""
    pieces = list(dict.fromkeys([*_random_pieces(rng, ["", MARK]), MARK]))
    per_character, noise = rng.choice([-1, -9.462051391601562, -1e-6]), rng.choice([0, 1e-15, 0.1])
    scores = [per_character * len(piece) * (1 + rng.gauss(0, noise)) for piece in pieces]
    model = {"type": "Unigram", "unk_id": 0, "vocab": list(zip(pieces, scores, strict=True))}
    rules = message_class(_CHARACTER_MAP_SCHEMA, "Model").FromString(unigram.model([], rules=True))
    stored = base64.b64encode(rules.normaliser.map).decode()
    precompiled = {"type": "Precompiled", "precompiled_charsmap": stored}
    collapse = {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "}
    collapsing = normalisers(precompiled, collapse)
    if rng.random() < 0.3:
        return _spec(rng, model, pieces, collapsing, METASPACE)
    splitter = splitters({"type": "WhitespaceSplit"}, METASPACE)
    return _spec(rng, model, pieces, rng.choice([None, precompiled, collapsing]), splitter)


FAMILIES = [byte_bpe, character_bpe, wordpiece, json_unigram]


def random_texts(rng):
    """Few words, so that each comes again. Their sizes lie around each limit of the core's."""
    sizes = rng.choices([1, 2, 3, 5, 8, 24, 25, 64, 65, 300], [8] * 5 + [1] * 5, k=30)
    words = ["".join(rng.choices(LETTERS[: rng.choice([3, 7, 13])], k=size)) for size in sizes]
    atoms = [*words, *(f" {word}" for word in words), *ODDITIES]
    return ["".join(rng.choices(atoms, k=count)) for count in (0, *[1, 2, 3, 9] * 8, 70, 400)]
