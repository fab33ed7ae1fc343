"""Whether two texts join the same words with other operators, as `a + b` and `a - b` do."""

import re
from collections import defaultdict

from prep.corpus.letters import folded

_SYMBOL = r"[+*/%^&|~<=>\u00ac\u00b1\u00d7\u00f7\u2190-\u22ff]"
_MAY_HAVE_ONE = re.compile(f"{_SYMBOL}|[-!\u2013]")
# A hyphen or a dash is no minus sign, and an exclamation mark is no "not".
_OPERATOR = re.compile(
    _SYMBOL
    + r"|(?<![a-z\u00c0-\u1fff-])-(?=[\w($\u00a3\u00a5\u20ac]|\.\d)|(?<![\w!])!(?=[\w(])|!(?==)"
)
_MINUS_SIGN = re.compile(r"\u2212|(?<!\w)\u2013(?=\d)")
_WORD = re.compile(r"(\d+|[^\W\d_]+)")


def _by_neighbours(text: str) -> dict[tuple[str, str], list[str]]:
    """'x = -1' -> {('', 'x'): [''], ('x', '1'): ['=-'], ('1', ''): ['']}."""
    parts = ["", *_WORD.split(_MINUS_SIGN.sub("-", folded(text))), ""]
    found = defaultdict(list)
    for before, gap, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        if _is_operand(before) and _is_operand(after):
            gap = gap.replace("- ", "-")
        found[before, after].append("".join(_OPERATOR.findall(before[-1:] + gap + after[:1])))
    return found


def _is_operand(word: str) -> bool:
    return len(word) == 1 or word.isdigit()


def differ(first: str, second: str) -> bool:
    if not (_MAY_HAVE_ONE.search(first) or _MAY_HAVE_ONE.search(second)):
        return False
    in_first, in_second = _by_neighbours(first), _by_neighbours(second)
    return any(
        one != other
        for words in in_first.keys() & in_second.keys()
        for one, other in zip(in_first[words], in_second[words], strict=False)
    )
