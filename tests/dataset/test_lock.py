"""Two writers never share a folder."""

import errno
import json
import time

import pytest

import prep
from prep.dataset.lock import Lock
from prep.storage import ownership

PLACE = "gs://bucket/out"


def lease_elsewhere(bucket, seconds):
    holder = {"host": "elsewhere", "pid": 1, "id": "x", "until": time.time() + seconds}
    bucket.put("out/.prep-unfinished", json.dumps(holder).encode())


@pytest.fixture(params=["disk", "disk without locks", "bucket"])
def folder(request, tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    if request.param == "bucket":
        request.getfixturevalue("bucket")
        return PLACE
    if request.param == "disk without locks":
        monkeypatch.setattr("fcntl.flock", unsupported)
    return str(tmp_path / "out")


def test_a_build_waits_for_the_holder(build, folder):
    lock = Lock(folder)
    with pytest.raises(prep.DataError, match="Another build is writing"):
        build("Some text.", out=folder, format="text")
    lock.release(unfinished=True)
    assert build("Some text.", out=folder, format="text").manifest.counts.documents == 1


@pytest.mark.parametrize("unfinished", [True, False])
def test_the_next_holder_is_told_of_unfinished_work(folder, unfinished):
    Lock(folder).release(unfinished)
    lock = Lock(folder)
    lock.release(unfinished=False)
    assert lock.inherited == unfinished


def test_a_lease_on_another_machine_binds_until_it_lapses(bucket):
    lease_elsewhere(bucket, 60)
    with pytest.raises(prep.DataError, match=r"from elsewhere.*lapses in"):
        Lock(PLACE)
    lease_elsewhere(bucket, -1)
    Lock(PLACE).release(unfinished=False)
    assert not bucket.digests("out")


def test_a_lease_is_renewed_while_it_is_held(bucket):
    def until():
        return json.loads(bucket.get("out/.prep-unfinished"))["until"]

    lock = Lock(PLACE, lease_seconds=0.2)
    first, give_up = until(), time.monotonic() + 10
    while until() < first + 0.4 and time.monotonic() < give_up:
        time.sleep(0.02)
    renewed = until()
    lock.release(unfinished=False)
    assert renewed >= first + 0.4


def test_a_build_whose_lease_was_taken_does_not_commit(build, inline, bucket):
    inline.before_task = lambda: lease_elsewhere(bucket, 60)
    with pytest.raises(prep.DataError, match="has taken it over"):
        build("Some text.", out=PLACE, format="text")
    assert "dataset_info.json" not in bucket.digests("out")


def test_of_two_that_find_a_lease_lapsed_only_one_takes_it(bucket, monkeypatch):
    lease_elsewhere(bucket, -1)
    rivals, listed = [], ownership.listed_in_lock

    def overtaken(folder):
        monkeypatch.setattr(ownership, "listed_in_lock", listed)
        rivals.append(Lock(PLACE))
        return listed(folder)

    monkeypatch.setattr(ownership, "listed_in_lock", overtaken)
    with pytest.raises(prep.DataError, match="Another build is writing"):
        Lock(PLACE)
    rivals[0].check()
    rivals[0].release(unfinished=False)
