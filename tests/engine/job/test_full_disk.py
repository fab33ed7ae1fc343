"""A full disk is reported with its folder, and with the option that moves that folder."""

import errno
import io
import os
import shutil
import subprocess

import pytest

import prep
from prep.corpus.document import Spool
from prep.errors import system_failures
from tests.support import text
from tests.support.builds import command
from tests.support.files import jsonl

PRIVATE_MOUNTS = ["unshare", "--mount", "--map-root-user"]


@pytest.fixture
def on_a_small_disk(tmp_path, model):
    """on_a_small_disk(folder, *flags) -> the last line of a build for which that folder is tiny."""
    mount = [*PRIVATE_MOUNTS, "sh", "-c", 'mount -t tmpfs -o size=32k none "$0" && exec "$@"']
    if not shutil.which("unshare") or subprocess.run([*mount, tmp_path, "true"]).returncode:
        pytest.skip("This user may not mount a tmpfs.")
    (tmp_path / "a.jsonl").write_bytes(jsonl([{"text": line} for line in text.documents(1500)]))
    for name in ("out", "work", "cache", "temporary"):
        (tmp_path / name).mkdir()

    def run(folder, *flags):
        usual = ["--tokenizer", model, "--format", "tokens", "--workers", 1, "--max_unknown", 1]
        done = subprocess.run(
            [*mount, folder, *command("build", "a.jsonl", "--out", "out", *usual, *flags)],
            cwd=tmp_path,
            env=os.environ | {"TMPDIR": str(tmp_path / "temporary")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
        return done.stderr.splitlines()[-1]

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "option"), [("cache", "--cache_dir"), ("work", "--work_dir"), ("out", "--out")]
)
def test_each_folder_is_named_with_its_option(on_a_small_disk, tmp_path, folder, option):
    error = on_a_small_disk(folder, "--work_dir", "work", "--cache_dir", "cache")
    assert f"Free some space in {tmp_path / folder} or" in error
    assert [flag for flag in ("--cache_dir", "--work_dir", "--out") if flag in error] == [option]


@pytest.mark.slow
def test_the_temporary_folder_is_named_when_work_is_in_a_bucket(on_a_small_disk, tmp_path, s3):
    error = on_a_small_disk("temporary", "--work_dir", f"{s3.root}/work")
    assert f"temporary folder {tmp_path / 'temporary'} or move it with TMPDIR" in error


def test_the_check_at_the_start_names_only_what_is_on_the_small_disk(build, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: shutil._ntuple_diskusage(9, 0, 9))
    monkeypatch.setattr("prep.engine.job.space.estimate", lambda *_: (0, 0))
    with pytest.raises(prep.DataError, match=r"/cache has 9 Bytes free.* or move --cache_dir\.$"):
        build(text.corpus(50), cache_dir=tmp_path / "cache")


@pytest.mark.parametrize(
    ("code", "expected"), [(errno.ENOSPC, "move it with TMPDIR"), (errno.EDQUOT, "move --work_dir")]
)
def test_a_nameless_file_is_put_down_to_the_fuller_disk(tmp_path, monkeypatch, code, expected):
    (work := tmp_path / ".prep-work-0").mkdir()
    monkeypatch.setattr("tempfile.tempdir", "/proc")  # Another device, with no free space.
    with pytest.raises(prep.DataError, match=expected), system_failures(str(work)):
        raise OSError(code, os.strerror(code))


def test_a_long_document_names_the_folder_where_it_waits(monkeypatch):
    monkeypatch.setattr(
        "tempfile.SpooledTemporaryFile", lambda *_, **__: io.FileIO("/dev/full", "w")
    )
    with pytest.raises(prep.DataError, match="in /disk or move --work_dir"), system_failures():
        Spool("/disk/.prep-work-0/job").append("text")
