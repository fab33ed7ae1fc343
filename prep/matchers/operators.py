"""Whether two texts join the same words with other operators, as `a + b` and `a - b` do."""

import re
from collections import defaultdict

from prep.corpus.letters import folded

# A hyphen or a dash is no minus sign, and an exclamation mark is no "not".
_OPERATOR = re.compile(
    r"[+*/%^&|~<=>\u00ac\u00b1\u00d7\u00f7\u2190-\u22ff]"
    r"|(?<![^\W\d])(?<!-)-(?=[\w($]|\.\d)|(?<=[\d)] )-(?= [\d(])|(?<![\w!])!(?=[\w(])|!(?==)"
)
_WORD = re.compile(r"([^\W_]+)")


def _by_neighbours(text: str) -> dict[tuple[str, str], set[str]]:
    """'x = -1' -> {('', 'x'): {''}, ('x', '1'): {'=-'}, ('1', ''): {''}}."""
    parts = ["", *_WORD.split(folded(text).replace("\u2212", "-")), ""]
    found = defaultdict(set)
    for before, gap, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        found[before, after].add("".join(_OPERATOR.findall(before[-1:] + gap + after[:1])))
    return found


def differ(first: str, second: str) -> bool:
    if not (_OPERATOR.search(first) or _OPERATOR.search(second)):
        return False
    in_first, in_second = _by_neighbours(first), _by_neighbours(second)
    return any(in_first[words] != in_second[words] for words in in_first.keys() & in_second.keys())
