"""SentencePiece models that are written by hand, or drawn at random with text to match."""

import functools
import struct

import sentencepiece

from prep.formats.varints import encode_one

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
MARK = "\u2581"

_TRAINER_FIELDS = {"model_type": 3, "treat_whitespace_as_suffix": 24, "byte_fallback": 35}
_NORMALIZER_FIELDS = {"add_dummy_prefix": 3, "remove_extra_whitespaces": 4, "escape_whitespaces": 5}
_FLAGS = ("rules", "byte_fallback", "add_dummy_prefix", "remove_extra_whitespaces")
_BPE = 2
_RULES = {
    "\t": " ",
    "\x01": "",
    "A": "a",
    "\ufb01": "ab",
    "\u3000": "  ",
    "\u00a8": " \u0308 ",
    "b\u0301": "\u00e9",
    "c-": "\U0001f980",
    "_": MARK,
}
_LETTERS = ["a", "a", "a", "b", "b", "c", ".", MARK, "\u00e9", "\u4e2d", "\U0001f980"]
_ODDITIES = [*_RULES, " ", "   ", MARK, "\n", "\0", "?", "\u6587\u5b57", "[X]", "[A\t A]", "<s>"]


def _field(number, content):
    return encode_one(number << 3 | 2) + encode_one(len(content)) + content


def _numbers(numbers, options):
    given = [(numbers[name], value) for name, value in options.items() if name in numbers]
    return b"".join(encode_one(number << 3) + encode_one(int(value)) for number, value in given)


@functools.cache
def _rules():
    sentencepiece.set_min_log_level(2)
    compiled = sentencepiece.SentencePieceNormalizer(norm_map=sorted(_RULES.items()))
    return compiled.serialized_model_proto()


def model(pieces, rules=False, **options):
    """A file's bytes, from each piece's (text, score, type) and the trainer's own option names."""
    pieces = [("<unk>", 0, UNKNOWN), ("<s>", 0, CONTROL), ("</s>", 0, CONTROL), *pieces]
    if options.get("byte_fallback"):
        pieces += [(f"<0x{byte:02X}>", 0, BYTE) for byte in range(256)]
    data = b"".join(
        _field(1, _field(1, text.encode()) + struct.pack("<BfBB", 0x15, score, 0x18, kind))
        for text, score, kind in pieces
    )
    data += _field(2, _numbers(_TRAINER_FIELDS, options))
    return data + (_rules() if rules else b"") + _field(3, _numbers(_NORMALIZER_FIELDS, options))


def random_model(rng):
    """Each score is nearly its piece's length times one number, so all paths nearly tie."""
    per_character = rng.choice([0, -1, -7.3, -7.3, -110.1])
    noise = per_character and rng.choice([0, 1e-5, 1e-3, 0.1])
    inner = _LETTERS if rng.random() < 0.3 else [own for own in _LETTERS if own != MARK]
    texts = {"a", *rng.sample(_LETTERS, 8)}
    for _ in range(rng.choice([10, 60])):
        texts.add(rng.choice(_LETTERS) + "".join(rng.choices(inner, k=rng.randint(1, 4))))
    kinds = rng.choices([NORMAL, UNUSED, USER_DEFINED], [30, 1, rng.choice([0, 2])], k=len(texts))
    pieces = [
        (text, per_character * len(text) + rng.gauss(0, noise), NORMAL if text == "a" else kind)
        for text, kind in zip(sorted(texts), kinds, strict=True)
    ]
    pieces += [("[X]", 0, USER_DEFINED), ("[A\t A]", 0, USER_DEFINED)]
    return model(pieces, **{name: rng.random() < 0.5 for name in _FLAGS})


def random_bpe(rng):
    """Many scores are equal, and most pieces can be spelt as two in several ways."""
    texts = ["a", *rng.sample(_LETTERS, 9)]
    for _ in range(rng.choice([10, 150])):
        texts.append("".join(rng.choice(texts[: rng.choice([10, None])]) for _ in range(2)))
    lowest = rng.choice([0, -5, -1000])
    pieces = [(text, rng.randint(lowest, 0), NORMAL) for text in sorted(set(texts))]
    symbols = rng.sample(["[X]", "[A\t A]", "\n", "aaa", "ab", f"{MARK}{MARK}"], 3)
    pieces += [(symbol, 0, USER_DEFINED) for symbol in symbols if symbol not in texts]
    return model(pieces, model_type=_BPE, **{name: rng.random() < 0.5 for name in _FLAGS})


def random_texts(rng, longest=3000):
    """Few words, so that each comes again at many a running score. `longest` counts words."""
    sizes = rng.choices([1, 2, 3, 5, 8, 23, 24, 25, 300], [4, 4, 4, 4, 4, 1, 1, 1, 0.2], k=40)
    words = ["".join(rng.choices(_LETTERS[: rng.choice([3, 5, 11])], k=size)) for size in sizes]
    atoms = [*words, *(f" {word}" for word in words), *rng.sample(_ODDITIES, 8)]
    return ["".join(rng.choices(atoms, k=count)) for count in (0, 1, 1, 2, 3, 9, 70, longest)]
