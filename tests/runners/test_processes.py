"""The real command with real worker processes: signals, kills and limits."""

import os
import re
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from prep import _core
from tests.support import text
from tests.support.builds import command, digests, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def job(tmp_path_factory, model):
    """A build of three units and many shards, and what two workers make of it."""
    folder = tmp_path_factory.mktemp("job")
    (folder / "a.txt").write_text("\n".join([text.corpus(3000)] * 10))
    arguments = ["build", folder / "a.txt", "--tokenizer", model, "--shard_size", "4MB"]
    arguments += ["--dupe_factor", 8]  # So that a signal can come while shards are being written.
    done = run(*arguments, "--out", folder / "out", "--workers", 2)
    return arguments, digests(folder / "out"), done


def start(arguments, out, until, **options):
    """Starts a build, and returns once it has written a scratch file that matches `until`."""
    before = set(out.glob(f".prep-work/*/{until}"))
    process = psutil.Popen(
        command(*arguments, "--out", out),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **options,
    )
    while set(out.glob(f".prep-work/*/{until}")) <= before:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.002)
    return process


@pytest.mark.parametrize("core", ["1", "0"])
def test_one_worker_under_tight_limits_writes_the_same_bytes(job, tmp_path, monkeypatch, core):
    monkeypatch.setenv("PREP_CORE", core)

    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (4_000_000 << 10,) * 2)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    run(*job[0], "--out", tmp_path, "--workers", 1, preexec_fn=limit)
    assert digests(tmp_path) == job[1]


def test_kills_and_signals_at_several_moments_change_no_byte(job, tmp_path):
    arguments, out = job[0], tmp_path / "out"
    for until, stop, status in [
        ("spiece.model", signal.SIGKILL, -9),
        ("scatter-*.json", signal.SIGINT, 130),
        (".train.tfrecord*.partial", signal.SIGKILL, -9),
        ("gather-train*.json", signal.SIGTERM, 143),
    ]:
        process = start(arguments, out, until)
        workers = process.children(recursive=True)
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        message = process.communicate(timeout=60)[1]  # It ends when every worker has.
        assert process.returncode == status and workers
        assert stop == signal.SIGKILL or (
            "same command again" in message and "Traceback" not in message
        )
        assert not list(out.glob("[!.]*"))
    done = run(*arguments, "--out", out)
    assert "Resuming" in done.stderr and "Tokenising" not in done.stderr
    assert digests(out) == job[1]


def test_an_interrupt_during_a_fork_stops_the_command(job, tmp_path):
    script = "import os, signal; from prep.cli.main import main; "
    script += "os.register_at_fork(after_in_parent=lambda: signal.raise_signal(2)); main()"
    arguments = map(str, [*job[0], "--out", tmp_path])
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 130 and "Traceback" not in done.stderr


def test_a_killed_worker_gives_a_message_about_memory(job, tmp_path):
    process = start(job[0], tmp_path, "scatter-*")
    process.children()[-1].kill()
    message = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "memory" in message and "Traceback" not in message


def test_a_failed_write_is_one_message_and_the_rerun_finishes(job, tmp_path):
    """A limit on file size fails a write as a full disk does."""
    arguments = [*job[0][: job[0].index("--shard_size")], "--shard_size", "1GB", "--out", tmp_path]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8 << 20,) * 2)

    failed = run(*arguments, status=1, preexec_fn=limit)
    assert "train.tfrecord-00000-of-00001: File too large. Free some space" in failed.stderr
    assert not list(tmp_path.glob("[!.]*"))
    assert "Tokenising" not in run(*arguments).stderr


def test_a_script_needs_no_main_guard(tmp_path, model):
    config = f"prep.Config(inputs=[{str(text.SAMPLE)!r}], out='out', tokenizer={str(model)!r})"
    script = f"import sys, prep\nmanifest = prep.build({config})\n"
    script += "print(manifest.counts.documents, 'tensorflow' in sys.modules)"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout == "24 False\n"
    (warning,) = done.stderr.splitlines()
    assert warning.startswith("No document fell in the test split")


def test_beam_on_two_processes_writes_the_same_bytes(job, tmp_path):
    flags = "--runner=FnApiRunner --direct_running_mode=multi_processing --direct_num_workers=2"
    run(*job[0], "--out", tmp_path, "--runner", "beam", "--beam_options", flags)
    assert digests(tmp_path) == job[1]


def test_beam_reports_bad_input_plainly(tmp_path, model):
    (tmp_path / "a.txt").write_bytes(b"caf\xe9")
    options = ["--tokenizer", model, "--runner", "beam", "--beam_options", "runner=FnApiRunner"]
    failed = run("build", tmp_path / "a.txt", "--out", tmp_path / "out", *options, status=1)
    assert "a.txt, line 1: not valid UTF-8" in failed.stderr.splitlines()[-1]


def test_the_user_sees_a_summary_and_no_noise(job):
    done = job[2]
    assert "Documents   30,000" in done.stdout and "--preprocessed_data" in done.stdout
    lines = [line for line in done.stderr.splitlines() if line]
    assert {line.split()[0] for line in lines} == {"Expecting", "Tokenising:", "Writing:"}


def test_too_small_a_budget_is_refused_with_one_that_does_for_the_job(job, tmp_path):
    out = tmp_path / "out"
    refused = run(*job[0], "--out", out, "--memory", "300MB", status=2)
    assert not out.exists()
    (least,) = re.findall(r"The least that would do is (\w+)", refused.stderr)
    run(*job[0], "--out", out, "--memory", least)
    assert digests(out) == job[1]


def test_a_job_that_outgrows_its_memory_is_stopped(tmp_path, model):
    """One emoji makes Python hold each character of the record in four bytes."""
    (tmp_path / "a.jsonl").write_text('{"text": "\U0001f980' + "the water " * 6_000_000 + '"}')
    options = ["--tokenizer", model, "--format", "tokens", "--memory", "450MB"]
    stopped = run("build", tmp_path / "a.jsonl", "--out", tmp_path / "out", *options, status=1)
    assert "of --memory" in stopped.stderr


@pytest.fixture
def without_tensorflow(tmp_path):
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    return os.environ | {"PYTHONPATH": str(tmp_path)}


@pytest.mark.parametrize(("format", "core"), [("tokens", "0"), ("text", "0"), ("masked", "1")])
def test_only_portable_masking_needs_tensorflow(tmp_path, model, without_tensorflow, format, core):
    if core == "1" and _core.fault():
        pytest.skip("the compiled core is not built")
    without_tensorflow["PREP_CORE"] = core
    arguments = ["--tokenizer", model, "--format", format, "--memory", "450MB"]
    run("build", text.SAMPLE, "--out", tmp_path / "out", *arguments, env=without_tensorflow)
    assert "is valid" in run("verify", tmp_path / "out", env=without_tensorflow).stdout


@pytest.mark.parametrize(("name", "expected"), [("verify", "is valid"), ("inspect", "[MASK]")])
def test_masked_records_are_read_without_tensorflow(without_tensorflow, name, expected):
    stored = text.ROOT / "tests/fixtures/v1/masked"
    assert expected in run(name, stored, env=without_tensorflow).stdout
