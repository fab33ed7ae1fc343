"""Falcon's layout, which `tokenizers` 1.0 does not load as it is."""

import json

import pytest

from prep.tokenizers import loading, tokenizer_json

BYTE_LEVEL = {
    "type": "ByteLevel",
    "add_prefix_space": False,
    "trim_offsets": True,
    "use_regex": True,
}
FALCON = [
    {"type": "Punctuation", "behavior": "Contiguous"},
    BYTE_LEVEL,
    {"type": "Digits", "individual_digits": False},
    {
        "type": "Split",
        "pattern": {"Regex": "[0-9][0-9][0-9]"},
        "behavior": "Isolated",
        "invert": False,
    },
]


def with_steps(path, steps):
    with open(path) as file:
        spec = json.load(file)
    return json.dumps(
        spec | {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}}
    ).encode()


@pytest.mark.slow
@pytest.mark.parametrize("rewrite", [bytes, tokenizer_json.without_late_digits])
def test_it_gives_the_ids_of_the_librarys_release_0_23(hub_model, rewrite):
    data = rewrite(with_steps(hub_model("openai-community/gpt2"), FALCON))
    ids = (
        loading.parse(data, "falcon")
        .encode(["In 12345, \u00bd x\u00b2 \u4e2d\u6587 \u00fc 20"])
        .ids
    )
    start = [818, 220, 10163, 2231, 11, 1587, 121, 2124, 126, 110]
    assert ids.tolist() == [*start, 220, 40792, 23877, 229, 6184, 120, 220, 1238]
