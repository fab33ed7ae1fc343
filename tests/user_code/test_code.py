"""Naming, sending and running the user's code."""

import functools
import importlib
import json
import os
import pickle
import subprocess
import sys
import threading

import pytest

import prep
from prep import user_code
from tests.support.files import write


def rate(text, weight=1):
    return len(text) * weight


class Scorer:
    def batch(self, texts):
        return list(map(rate, texts))


def resolve(spec):
    return user_code.resolve(spec, "steps")


@pytest.mark.parametrize(
    ("spec", "name", "has_batch"),
    [
        (rate, "rate", False),
        (lambda text: text, "lambda", False),
        (functools.partial(rate, weight=2), "rate", False),
        (str.upper, "upper", False),
        (Scorer, "Scorer", True),
        (Scorer(), "Scorer", True),
    ],
)
def test_names(spec, name, has_batch):
    code = resolve(spec)
    assert user_code.is_callable_spec(spec) and user_code.name_of(spec) == name
    assert (code.name, code.label, code.has_batch) == (name, name, has_batch)
    assert repr(code) == f"UserCode(label={name!r}, version={code.version!r})"
    assert {pickle.loads(pickle.dumps(code))} == {code}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (3, "not a function"),
        ("mine.py:rate", "must be module:name"),
        (threading.Thread, "no method `__call__` or `batch`"),
        (type("S", (Scorer,), {"__init__": lambda self, path: None}), "Give an instance"),
    ],
)
def test_what_cannot_be_called(spec, message):
    with pytest.raises(prep.UsageError, match=message):
        resolve(spec)


def test_what_cannot_be_pickled_is_named_with_the_fix():
    with open(__file__) as file:
        for held, what in (threading.Lock(), "_thread.lock"), (file, "open file"):
            scorer = Scorer()
            scorer.held = held
            message = f"steps Scorer cannot be sent .*{what}.*, in held. Create that on first use"
            with pytest.raises(prep.UsageError, match=message):
                resolve(scorer)


def test_a_process_that_cannot_import_it_runs_it(project, tmp_path):
    helper = """
        import functools
        MODEL = None
        def load():
            global MODEL
            MODEL = size()
        @functools.cache
        def size():
            return 7
    """
    project(helper=helper, mine="import helper\ndef step(): return helper.load() or helper.MODEL")
    code = resolve(importlib.import_module("mine").step)
    script = "import pickle, sys; sys.exit(pickle.load(sys.stdin.buffer).load()())"
    command = [sys.executable, "-c", script]
    assert subprocess.run(command, input=pickle.dumps(code), cwd=tmp_path).returncode == 7


def test_state_lasts_for_one_resolve_and_leaves_the_original_alone():
    seen = []

    def count():
        seen.append(None)
        return len(seen)

    code = resolve(count)
    assert [code.load()(), pickle.loads(pickle.dumps(code)).load()()] == [1, 2]
    assert resolve(count).load()() == 1 and not seen


def test_once_saved_it_is_a_path_and_a_checksum(tmp_path):
    weights = os.urandom(1 << 20)
    code = resolve(lambda: weights)
    saved = code.saved_in(str(tmp_path))
    assert saved == code and len(pickle.dumps(saved)) < 1000
    (path,) = tmp_path.iterdir()
    path.write_bytes(pickle.dumps((print, {})))
    with pytest.raises(prep.DataError, match="is missing or was changed"):
        saved.load()
    assert code.saved_in(str(tmp_path)).load()() == weights


def test_it_can_be_saved_in_a_bucket(bucket):
    assert resolve(rate).saved_in("gs://bucket/work").load()("abc") == 3


def test_a_module_that_is_loaded_unnoticed_is_refused_each_time(project):
    project(helper="")
    code = resolve(lambda name: importlib.import_module(name))
    for _ in range(2):
        refused = pytest.raises(prep.UsageError, match=r"loads .*helper\.py only as it runs")
        with refused, code.running() as function:
            function("helper")


def test_a_file_that_is_read_unnoticed_gets_a_warning(tmp_path, caplog):
    write(tmp_path, {"hub/models--a--b/config.json": b"", "words.txt": b""})
    with resolve(lambda path, mode="r": open(path, mode).close()).running() as touch:
        touch(tmp_path / "hub/models--a--b/config.json")
        touch(tmp_path / "own", "w")
        touch(tmp_path / "own")
        assert not caplog.messages
        touch(tmp_path / "words.txt")
        touch(tmp_path / "words.txt")
    (message,) = caplog.messages
    assert "words.txt as it runs" in message


def test_an_error_is_placed_at_the_users_own_line():
    with pytest.raises(ValueError) as raised:
        json.loads("{")
    description = user_code.describe_error(raised.value)
    assert description.startswith("raised JSONDecodeError(")
    assert description.endswith(f" at {__file__}, line {raised.tb.tb_lineno}")
