import dataclasses
import json
from collections import Counter
from typing import NamedTuple

import msgspec
import pytest

from prep.serialise import from_plain, to_plain

NOT_UTF8 = b"caf\xe9.txt".decode(errors="surrogateescape")  # As Python names such a file.


class Place(NamedTuple):
    file: str
    line: int | None = None


@dataclasses.dataclass
class Tally:
    total: int = 0
    by_name: Counter[str] = dataclasses.field(default_factory=Counter)
    by_length: Counter[int] = dataclasses.field(default_factory=Counter)


@dataclasses.dataclass
class Report:
    tallies: list[Tally]
    places: dict[int, Place] = dataclasses.field(default_factory=dict)


@pytest.mark.parametrize(
    "carry", [lambda plain: plain, lambda plain: json.loads(json.dumps(plain))]
)
def test_a_value_comes_back_with_its_types(carry):
    tally = Tally(2**70, Counter({NOT_UTF8: -1, "none": 0, "7": 2**70}), Counter({7: 1}))
    report = Report([tally], {2**64 - 1: Place(NOT_UTF8)})
    restored = from_plain(Report, carry(to_plain(report)))
    assert restored == report and repr(restored) == repr(report)


def test_the_plain_form_is_a_copy():
    tally = Tally(by_name=Counter(a=1))
    plain = to_plain(tally)
    tally.by_name["a"] += 1
    assert plain == {"total": 0, "by_name": {"a": 1}, "by_length": {}}


def test_subclasses_of_scalars_become_what_json_makes_of_them():
    name, count, share = (type("Marked", (kind,), {}) for kind in (str, int, float))
    value = {name("a"): [name("b"), count(1), share(0.5)], "c": Counter({name("d"): count(2)})}
    assert msgspec.json.encode(to_plain(value)) == b'{"a":["b",1,0.5],"c":{"d":2}}'


def test_what_json_cannot_hold_is_refused():
    with pytest.raises(TypeError, match="has no plain form"):
        to_plain({"a": print})


def test_a_default_that_was_absent_is_written():
    report = from_plain(Report, {"tallies": [{}]})
    assert to_plain(report) == to_plain(Report([Tally()]))
    assert vars(report.tallies[0]) == vars(Tally())


def test_fields_may_have_come_and_gone():
    assert from_plain(Tally, {"total": 1, "retired": 2}) == Tally(total=1)


@pytest.mark.parametrize("counter", [{"a": "1"}, {"a": True}, {"a": 0.5}, [], None])
def test_an_error_names_the_place_of_a_counter(counter):
    with pytest.raises(msgspec.ValidationError, match=r"got `\w+` - at `\$.tallies\[0\].by_name`$"):
        from_plain(Report, {"tallies": [{"by_name": counter}]})
