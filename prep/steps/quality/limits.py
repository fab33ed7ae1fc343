"""The option `quality_limits`: a user's own limits, by the names of the signals."""

import difflib
import math
import os
import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from prep.errors import UsageError
from prep.options import values
from prep.options.declaration import normal_name
from prep.steps.quality import c4, fineweb, gopher
from prep.steps.quality.rules import Rule

Bounds = dict[str, float | None]  # Has `min`, `max` or both. None switches a bound off.

DOCUMENT_RULES = (*gopher.RULES, *c4.RULES, *fineweb.RULES)
LINE_RULES = (c4.LINE_WORD_COUNT, c4.LONGEST_WORD_LENGTH, fineweb.SHORT_LINE_LENGTH)

_DEFAULTS = {rule.signal: rule for rule in (*DOCUMENT_RULES, *LINE_RULES)}
_NO_BOUND = {"min": -math.inf, "max": math.inf}
_OFF = ("none", "null", "off", "~", "")
_MAX_LIMIT = 10**12
_MAX_FILE_BYTES = 1 << 20
_EXAMPLE = "{word_count: [20, 5000], stop_word_count: none}"


class QualityLimits(Mapping[str, Bounds]):
    """Parsed limits: `{'word_count': {'min': 20}, 'stop_word_count': {'min': None, 'max': None}}`.

    It holds only the bounds that were given, so it can be laid over any rules. It is immutable and
    hashable, and equals the dict that JSON stores.
    """

    def __init__(self, limits: Mapping[str, Bounds]) -> None:
        self._limits = {signal: dict(limits[signal]) for signal in sorted(limits)}

    def __getitem__(self, signal: str) -> Bounds:
        return dict(self._limits[signal])

    def __iter__(self) -> Iterator[str]:
        return iter(self._limits)

    def __len__(self) -> int:
        return len(self._limits)

    def __hash__(self) -> int:
        return hash(tuple(self._limits))

    def __repr__(self) -> str:
        return repr(self._limits)

    def applied_to(self, rule: Rule) -> Rule:
        """Returns the rule, with any bounds that are given for its signal in place of its own."""
        bounds = self.get(rule.signal, {})
        low, high = bounds.get("min", rule.min), bounds.get("max", rule.max)
        return rule._replace(
            min=-math.inf if low is None else low, max=math.inf if high is None else high
        )


def parse(value: Any) -> QualityLimits | None:
    """Parses limits from a mapping, YAML or JSON text, or a file. Returns None if none is set."""
    if isinstance(value, str) and value.strip().lower() == "none":
        return None
    if not isinstance(value, Mapping | str | os.PathLike):
        raise ValueError(f"limits such as {_EXAMPLE}, or a YAML file of them")
    place = "quality_limits"
    try:
        if isinstance(value, str) and (value.lstrip().startswith("{") or ": " in value):
            value = _from_yaml(value)
        elif not isinstance(value, Mapping):
            path = values.path(value)
            place += f": {path}"
            value = _from_yaml(_read(path))
        return _from_mapping(value) or None
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def _read(path: str) -> bytes:
    from prep import storage

    entry = storage.stat(path)
    if entry is None:
        raise UsageError(f"no such file. Name a YAML file, or give limits such as {_EXAMPLE}.")
    if entry.size > _MAX_FILE_BYTES:
        raise UsageError(f"it is over {_MAX_FILE_BYTES >> 20} MiB. Name a YAML file of limits.")
    return storage.read(path)


def _from_yaml(text: str | bytes) -> Mapping[str, Any]:
    from prep.options import yaml_text

    parsed = yaml_text.parse(text)
    if not isinstance(parsed, Mapping):
        raise UsageError(f"it must hold a mapping, such as {_EXAMPLE}.")
    return parsed


def _from_mapping(mapping: Mapping[Any, Any]) -> QualityLimits:
    by_signal = {}
    for name, value in mapping.items():
        rule = _rule_named(name)
        if rule.signal in by_signal:
            raise UsageError(f"{rule.signal} is given twice. Keep one.")
        by_signal[rule.signal] = _bounds(rule, value)
    limits = QualityLimits(by_signal)
    for signal in limits:
        rule = limits.applied_to(_DEFAULTS[signal])
        if rule.min > rule.max:
            raise UsageError(
                f"{signal} has a min of {rule.min} and a max of {rule.max}, so nothing would pass. "
                "Give both bounds, with the lower as min."
            )
        is_length = rule.min == -math.inf and rule.max < math.inf
        if signal == fineweb.SHORT_LINE_LENGTH.signal and not is_length:
            raise UsageError(
                f"{signal} says which lines are short, and takes one number. To switch its rule "
                "off, set short_line_fraction to none."
            )
    return limits


def _rule_named(name: object) -> Rule:
    if rule := _DEFAULTS.get(normal_name(name)):
        return rule
    shown = reprlib.repr(name)
    if nearest := difflib.get_close_matches(normal_name(shown), _DEFAULTS, n=1):
        raise UsageError(f"unknown signal {shown}. Did you mean {nearest[0]}?")
    raise UsageError(f"unknown signal {shown}. The signals are {', '.join(_DEFAULTS)}.")


def _bounds(rule: Rule, value: Any) -> Bounds:
    """Parses the bounds that a user gives for a rule.

    0.5 -> {'max': 0.5}, if the rule has only a max. [3, 'none'] -> {'min': 3, 'max': None}.
    """
    sides = [side for side, bound in _NO_BOUND.items() if getattr(rule, side) != bound]
    is_list, is_two_sided = isinstance(value, list | tuple), len(sides) == 2
    if _is_off(value):
        bounds = dict.fromkeys(_NO_BOUND)
    elif isinstance(value, Mapping):
        bounds = dict(value)
    elif is_list and is_two_sided and len(value) == 2:
        bounds = dict(zip(sides, value, strict=True))
    elif not is_list and not is_two_sided:
        bounds = {sides[0]: value}
    else:
        bounds = {}
    if not bounds or not bounds.keys() <= _NO_BOUND.keys():
        usual = "[min, max]" if is_two_sided else f"a number, which is its {sides[0]},"
        raise UsageError(
            f"{rule.signal} takes {usual} or {{min: ..., max: ...}} or none, "
            f"not {reprlib.repr(value)}."
        )
    return {side: _bound(rule.signal, bounds[side]) for side in _NO_BOUND if side in bounds}


def _bound(signal: str, value: Any) -> float | None:
    if _is_off(value):
        return None
    highest = 1 if signal.endswith("_fraction") else _MAX_LIMIT
    number = values.checked(signal, values.number(0, highest, "or none, for no limit"), value)
    return int(number) if number.is_integer() else number


def _is_off(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _OFF)
