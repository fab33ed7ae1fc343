"""The BOS and EOS of causal rows: those that a base model was pretrained with, or the user's."""

import re
from collections.abc import Collection, Sequence

from prep.display import listed
from prep.errors import UsageError
from prep.tokenizers.base import Tokenizer

_USUAL_BOS_NAMES = ("<|begin_of_text|>", "<bos>", "<s>")
_USUAL_EOS_NAMES = ("<|end_of_text|>", "<|endoftext|>", "<EOS_TOKEN>", "<eos>", "</s>")
# A chat model declares the markers of a turn, such as <|im_end|>, in place of those of a text.
_TURN_MARKER = re.compile(
    r"<\|?(im_start|im_end|eot(_id)?|eom(_id)?|end|return|(start|end)_of_turn(_token)?|turn)\|?>",
    re.IGNORECASE,
)


def causal_ids(
    tokenizer: Tokenizer, bos_token: str | None, eos_token: str | None
) -> dict[str, int | None]:
    """Returns the special ids of causal rows, by role, given the options for BOS and EOS.

    Raises:
      UsageError: The tokenizer lacks a marker that is named, or has none that could end a text.
    """
    require_special_tokens(tokenizer.special_names, bos_token, eos_token)
    roles = tokenizer.roles()
    bos, eos = _for_plain_text(tokenizer, roles)
    if bos_token is not None:
        bos = tokenizer.ids[bos_token] if bos_token else None
    if eos_token is not None:
        eos = tokenizer.ids[eos_token]
    if eos is None:
        raise UsageError(
            f"{tokenizer.label} has no token that could end a document, such as </s>. Name one "
            "with --eos_token, or use another tokenizer."
        )
    if bos == eos:  # One marker between two documents serves as both.
        bos = None
    roles = {
        role: None if _is_turn_marker(tokenizer, index) else index for role, index in roles.items()
    }
    return roles | {
        "pad": eos if roles["pad"] in (None, bos) else roles["pad"],
        "sep": eos if roles["sep"] is None else roles["sep"],
        "bos": bos,
        "eos": eos,
    }


def require_special_tokens(
    special: Collection[str], bos_token: str | None, eos_token: str | None
) -> None:
    """Raises `UsageError` unless each marker that is named is a special token.

    An ordinary piece cannot be a marker: the text would hold it too.
    """
    for option, name in (("bos_token", bos_token), ("eos_token", eos_token)):
        if name and name not in special:
            raise UsageError(
                f"{option}: the tokenizer has no special token {name!r}. It has: {listed(special)}."
            )


def _for_plain_text(
    tokenizer: Tokenizer, roles: dict[str, int | None]
) -> tuple[int | None, int | None]:
    """Returns the declared markers, or else those of the usual names, or else [CLS] and [SEP]."""
    bos, eos = roles.get("bos"), roles.get("eos")
    if eos is None or _is_turn_marker(tokenizer, eos):
        usual = _first_id(tokenizer, _USUAL_EOS_NAMES)
        eos = eos if usual is None else usual
    if bos is None or _is_turn_marker(tokenizer, bos):
        bos = _first_id(tokenizer, _USUAL_BOS_NAMES)
    if eos is None:
        bos, eos = roles["cls"], roles["sep"]
    return tokenizer.added_bos(bos), eos


def _first_id(tokenizer: Tokenizer, names: Sequence[str]) -> int | None:
    """Returns the id of the first of these names that the tokenizer has.

    A token that is marked as special comes before a piece that only looks so.
    """
    candidates = [tokenizer.ids[name] for name in names if name in tokenizer.ids]
    return min(candidates, key=lambda index: index not in tokenizer.control_ids, default=None)


def _is_turn_marker(tokenizer: Tokenizer, index: int | None) -> bool:
    return index is not None and bool(_TURN_MARKER.fullmatch(tokenizer.names[index]))
