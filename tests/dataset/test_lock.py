"""Two writers never share a folder."""

import errno
import json
import time

import pytest

import prep
from prep.dataset.lock import Lock
from prep.formats import ownership
from tests.support.clusters import wait_for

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


@pytest.mark.parametrize("writes_allowed", [0, 1])
def test_a_refused_write_is_not_blamed_on_another_build(bucket, writes_allowed):
    bucket.fail("POST", 412, times=99, after=writes_allowed)
    with pytest.raises(prep.DataError, match="refuses a conditional write"):
        Lock(PLACE)
    bucket.faults.clear()
    Lock(PLACE).release(unfinished=False)


def test_names_are_recorded_though_a_write_is_refused_once(bucket):
    lock = Lock(PLACE)
    bucket.fail("POST", 412)
    lock.list_files(["train.bin"])
    assert ownership.listed_in_lock(PLACE) == {"train.bin"}
    lock.release(unfinished=False)


def test_a_lease_that_could_not_be_ended_does_not_bind_its_own_process(bucket):
    lock = Lock(PLACE)
    bucket.fail("POST", 403)
    lock.release(unfinished=True)
    assert "until" in json.loads(bucket.get("out/.prep-unfinished"))
    Lock(PLACE).release(unfinished=False)


def test_a_failed_renewal_is_reported(bucket, monkeypatch):
    warnings, lock = [], Lock(PLACE, lease_seconds=0.2)
    monkeypatch.setattr("prep.dataset.lock.log.warning", lambda *parts: warnings.append(parts))
    bucket.fail("POST", 403, times=3)
    wait_for(lambda: not bucket.faults[0].times)
    lock.release(unfinished=False)
    assert len(warnings) == 1 and "could not be renewed" in warnings[0][0]


@pytest.mark.parametrize("content", [b"[1]", b"7", b'{"until": 1e99}', b"\xff"])
def test_a_file_that_names_no_holder_binds_nobody(bucket, content):
    bucket.put("out/.prep-unfinished", content)
    lock = Lock(PLACE)
    lock.release(unfinished=False)
    assert lock.inherited
