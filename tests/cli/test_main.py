"""Whatever its surroundings, the command gives a result or one message."""

import os
import subprocess

import pytest

from tests.support import text
from tests.support.builds import command, run

STORED = text.ROOT / "tests/fixtures/v1/tokens"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["verify", "hf://datasets/a/b"], "can be only an input or the target"),
        (["build", "--config", "hf://datasets/a/b/c.yaml"], "must be on disk or in a bucket"),
        (["verify", "gs://bucket/a"], "PREP_ATTEMPTS must be a number"),
    ],
)
def test_a_wrong_call_gets_one_line(arguments, message):
    done = run(*arguments, status=2, env=os.environ | {"PREP_ATTEMPTS": "many"})
    (line,) = done.stderr.splitlines()
    assert message in line


def in_a_shell(arguments, redirection):
    line = ["sh", "-c", f'"$@" {redirection}', "sh", *command(*arguments)]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("redirection", [">&-", "<&- >&- 2>&-"])
def test_a_build_with_closed_streams_is_whole(tmp_path, model, redirection):
    (tmp_path / "a.txt").write_text("Some text.")
    options = ["--out", tmp_path / "out", "--tokenizer", model, "--format", "tokens"]
    done = in_a_shell(["build", tmp_path / "a.txt", *options], redirection)
    assert done.returncode == 0 and "Traceback" not in done.stderr
    run("verify", tmp_path / "out")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_cannot_be_written_is_one_message():
    done = in_a_shell(["inspect", STORED], ">/dev/full")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and "No space left" in line
