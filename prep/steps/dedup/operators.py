"""Whether two texts join the same words with other operators, as `a + b` and `a - b` do."""

import re

from prep.corpus.letters import fold_text

_SYMBOL = r"[+*/%^&|~<=>\u00ac\u00b1\u00d7\u00f7\u2190-\u22ff]"
_POSSIBLE_OPERATOR = re.compile(f"{_SYMBOL}|[-!\u2013]")
# A hyphen or a dash is no minus sign, and an exclamation mark is no "not".
_OPERATOR = re.compile(
    _SYMBOL
    + r"|(?<![a-z\u00c0-\u1fff-])-(?=[\w($\u00a3\u00a5\u20ac]|\.\d)|(?<![\w!])!(?=[\w(])|!(?==)"
)
_MINUS_SIGN = re.compile(r"\u2212|\u2013(?<!\w\u2013)(?=\d)")
_WORD = re.compile(r"(\d+|[^\W\d_]+)")


def differ(first: str, second: str) -> bool:
    """Returns whether the texts put different operators between the same two words."""
    if first == second or not _POSSIBLE_OPERATOR.search(first + second):
        return False
    second_gaps = _gaps_by_neighbours(second)
    return any(
        gap != other_gap and _operators(words, gap) != _operators(words, other_gap)
        for words, gaps in _gaps_by_neighbours(first).items()
        if words in second_gaps and gaps != second_gaps[words]
        for gap, other_gap in zip(gaps, second_gaps[words], strict=False)
    )


def _gaps_by_neighbours(text: str) -> dict[tuple[str, str], list[str]]:
    """Returns what stands between each two words, each time that they are neighbours.

    'x = -1' -> {('', 'x'): [''], ('x', '1'): [' = -'], ('1', ''): ['']}
    """
    parts = ["", *_WORD.split(_MINUS_SIGN.sub("-", fold_text(text))), ""]
    gaps: dict[tuple[str, str], list[str]] = {}
    for before, gap, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        gaps.setdefault((before, after), []).append(gap)
    return gaps


def _operators(words: tuple[str, str], gap: str) -> str:
    """Returns the operators in the gap between two words: ('x', '1'), ' = -' -> '=-'."""
    before, after = words
    if _is_operand(before) and _is_operand(after):
        gap = gap.replace("- ", "-")
    return "".join(_OPERATOR.findall(before[-1:] + gap + after[:1]))


def _is_operand(word: str) -> bool:
    return len(word) == 1 or word.isdigit()
