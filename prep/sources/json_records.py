"""JSON Lines, JSON arrays and runs of JSON values, a record at a time."""

import json
import re
from collections.abc import Iterator
from typing import Any

from prep.sources import decoding, fields
from prep.sources.model import LARGEST_RECORD, Damage, Reading

DEEPEST = 200

_DECODER = json.JSONDecoder(strict=False)  # Lets a raw tab stand in a string.
_BETWEEN = re.compile(r"[\s,\ufeff]*")
_TOO_DEEP = f"nested deeper than the limit of {DEEPEST} levels"


def is_line_by_line(head: str, named_so: bool) -> bool:
    """Names mislead: many a `.json` is JSON Lines, and some a `.jsonl` is one indented value."""
    first, _, rest = head.lstrip("\ufeff \t\r\n").replace("\r", "\n").partition("\n")
    if first.startswith("[") or first.strip() == "{":
        return False
    return named_so or (first.rstrip().endswith("}") and rest.lstrip().startswith("{"))


def _decode(text: str, start: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, start)
    if end - start > 2 * DEEPEST and type(value) in (dict, list):
        level = [value]
        for _ in range(DEEPEST):
            inside = (v for node in level for v in (node.values() if type(node) is dict else node))
            if not (level := [v for v in inside if type(v) in (dict, list)]):
                break
        else:
            raise RecursionError
    return value, end


def lines(texts: Iterator[str], reading: Reading) -> fields.Records:
    for number, line in enumerate(decoding.lines(texts, reading), 1):
        position = _skip(line, 0)
        while position < len(line):
            try:
                record, end = _decode(line, position)
            except (ValueError, RecursionError) as error:
                cause = _TOO_DEEP if isinstance(error, RecursionError) else _invalid(error)
                reading.damaged("damaged record", cause, "line", number)
                break
            yield number, record
            position = _skip(line, end)


def _skip(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    return match.end() if match else position


def _invalid(error: ValueError) -> str:
    return f"not valid JSON ({getattr(error, 'msg', 'a number is too long').removesuffix(' at')})"


def values(texts: Iterator[str], reading: Reading) -> fields.Records:
    """The items of top-level arrays, and top-level values that are not arrays."""
    held, position, line, in_array, ended = "", 0, 1, False, False
    while True:
        start = _skip(held, position)
        line += held.count("\n", position, start)
        position = start
        if held.startswith("]" if in_array else "[", position):
            position, in_array = position + 1, not in_array
            continue
        try:
            record, end = _decode(held, position)
        except RecursionError:
            raise Damage(f"the value on line {line} is {_TOO_DEEP}") from None
        except ValueError as error:
            if ended and position == len(held) and not in_array:
                return
            # Only a fault at the very end of the buffer, or an open string, can be a cut.
            at = getattr(error, "pos", 0)
            if ended or (at < len(held) - 10 and "Unterminated" not in str(error)):
                line += held.count("\n", position, at)
                raise Damage(f"line {line} is cut short or {_invalid(error)}") from None
            if len(held) - position > LARGEST_RECORD:
                raise Damage(f"the value on line {line} {decoding.TOO_LARGE}") from None
            held, ended = _more(held[position:], texts)
            position = 0
            continue
        for item in [record] if in_array else _unwrapped(record, reading):
            yield line, item
        line += held.count("\n", position, end)
        position = end


def _more(held: str, texts: Iterator[str]) -> tuple[str, bool]:
    """Doubles the buffer, so that a long value is parsed a few times and not once a block."""
    parts, size = [held], len(held)
    for text in texts:
        parts.append(text)
        size += len(text)
        if size > min(2 * len(held), LARGEST_RECORD):
            return "".join(parts), False
    return "".join(parts), True


def _unwrapped(value: Any, reading: Reading) -> list[Any]:
    """{'version': 1, 'data': [{...}, {...}]} -> the records under 'data'."""
    if not isinstance(value, dict):
        return [value]
    wanted = reading.file.text_field
    if any(
        fields.named(n, value) for n in ([wanted.split(".")[0]] if wanted else fields.TEXT_NAMES)
    ):
        return [value]
    lists = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    return lists[0] if len(lists) == 1 else [value]
