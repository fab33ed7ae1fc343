"""How a web server is asked, and what is made of its refusals. Time is a fake clock's."""

import itertools
import os
import random

import pytest

import prep
from prep.storage import pacing, web, web_requests
from prep.urls import Url

HOUR = 3600


@pytest.fixture
def files(site, clock, monkeypatch):
    monkeypatch.delenv("PREP_REQUEST_RATE")
    return [Url(site.put(f"{number}.txt", b"Some text.")) for number in range(3)]


def as_a_new_process(monkeypatch):
    monkeypatch.setattr(web_requests, "_last_served", {})
    monkeypatch.setattr(pacing, "_servers_in_use", set())


@pytest.mark.parametrize(("rate", "seconds"), [(None, 10), ("4", 50)])
def test_requests_keep_to_a_rate(files, clock, monkeypatch, rate, seconds):
    if rate:
        monkeypatch.setenv("PREP_REQUEST_RATE", rate)
    for _ in range(200):
        web.probe(files[0])
    assert clock.elapsed == pytest.approx(seconds, abs=1)


@pytest.mark.parametrize("status", [403, 429, 503])
@pytest.mark.parametrize("headers", [{}, {"Retry-After": "0"}, {"Retry-After": "600"}])
def test_an_hour_of_throttling_is_outlasted_with_few_requests(site, files, clock, status, headers):
    web.probe(files[0])
    site.refusal = lambda _: clock.elapsed < HOUR and (status, headers, b"Slow down.")
    assert web.probe(files[1]).head == b"Some text."
    assert HOUR <= clock.elapsed < HOUR + 700
    assert len(site.log) <= (8 if headers.get("Retry-After") == "600" else 80)
    resumed = clock.elapsed
    for _ in range(100):
        web.probe(files[2])
    assert clock.elapsed - resumed > 9  # At half the rate.


def test_a_stream_outlasts_throttling_where_it_broke(site, files, clock):
    entry = web.probe(files[0]).entry
    site.fail("GET", "cut")
    site.refusal = lambda _: len(site.log) > 2 and clock.elapsed < HOUR and (403, {}, b"")
    with web.open_file(entry) as file:
        assert file.read() == b"Some text." and clock.elapsed >= HOUR


def test_throttling_without_end_is_named(site, files, clock):
    web.probe(files[0])
    site.refusal = lambda _: (403, {}, b"")
    with pytest.raises(prep.DataError, match=r"gave up .* minutes \(HTTP 403\).* limits our"):
        web.probe(files[1])
    assert HOUR < clock.elapsed < 3 * HOUR


def test_a_rerun_knows_that_it_is_throttled(site, files, clock, monkeypatch):
    web.probe(files[0])
    site.refusal = lambda _: clock.elapsed < HOUR and (403, {"Retry-After": "300"}, b"")
    monkeypatch.setenv("PREP_ATTEMPTS", "1")
    with pytest.raises(prep.DataError, match="gave up"):
        web.probe(files[1])
    monkeypatch.delenv("PREP_ATTEMPTS")
    as_a_new_process(monkeypatch)
    assert pacing.wait_for_turn(files[0]) >= clock.start + 300
    assert web.probe(files[0]).head == b"Some text."


@pytest.mark.parametrize("was_killed", [False, True])
def test_a_rerun_says_once_why_it_waits(site, files, monkeypatch, caplog, was_killed):
    if was_killed:
        pacing.note_throttled(files[0], pacing.wait_for_turn(files[0]), 3000)
        as_a_new_process(monkeypatch)
    else:
        site.refusal = lambda _: len(site.log) == 1 and (429, {"Retry-After": "3000"}, b"")
        monkeypatch.setenv("PREP_ATTEMPTS", "1")
        with pytest.raises(prep.DataError, match="gave up"):
            web.probe(files[0])
    for url in files:
        web.probe(url)
    (message,) = caplog.messages
    assert message.startswith(pacing.server_name(site.url)) and "3000 s" in message


@pytest.mark.parametrize(("rate", "halved"), [(100, 50), (20, 10), (10, 5), (0.5, 0.25), (0, 10)])
def test_throttling_halves_the_rate_in_force(files, clock, rate, halved):
    with pacing.sharing(pacing.Pace(None, rate)):
        while clock.elapsed < HOUR:
            pacing.note_throttled(files[0], pacing.wait_for_turn(files[0]), None)
        pacing.note_served(files[0], pacing.wait_for_turn(files[0]))
        starts = [pacing.wait_for_turn(files[0]) for _ in range(100)]
    assert 49 / (starts[-1] - starts[50]) == pytest.approx(halved, rel=0.05)


@pytest.mark.parametrize("pattern", ["alternate", "random"])
def test_a_server_that_refuses_some_requests_is_not_taken_for_final(site, files, pattern):
    web.probe(files[0])
    turns, rng = itertools.cycle([True, False]), random.Random(0)
    is_refused = turns.__next__ if pattern == "alternate" else lambda: rng.random() < 0.5
    site.refusal = lambda _: is_refused() and (403, {}, b"")
    random.seed(0)
    for url in files * 20:
        assert web.probe(url).head == b"Some text."


@pytest.mark.parametrize(
    ("was_served", "query", "answer"),
    [
        (False, "", (403, {}, b"")),
        (False, "", (403, {"Retry-After": "5"}, b"")),
        (True, "", (401, {}, b"")),
        (True, "", (404, {}, b"")),
        (True, "?signature=1", (403, {}, b"<Message>Request has expired</Message>")),
    ],
)
def test_a_true_refusal_is_not_repeated(site, files, was_served, query, answer):
    if was_served:
        web.probe(files[0])
    site.refusal = lambda _: answer
    with pytest.raises(prep.DataError, match=f"HTTP {answer[0]}"):
        web.probe(Url(files[1] + query))
    assert len(site.log) == 1 + was_served


def test_one_forbidden_file_among_others_fails_within_seconds(site, files, clock):
    web.probe(files[0])
    site.refusal = lambda request: request.path == "/1.txt" and (403, {}, b"")
    with pytest.raises(prep.DataError, match=r"1\.txt: the server refused \(HTTP 403\)"):
        web.probe(files[1])
    assert clock.elapsed < 10 and not pacing.is_throttling(files[0])


def test_processes_share_their_turns_through_a_folder(files, clock, tmp_path):
    with pacing.sharing(pacing.Pace(str(tmp_path), 1)):
        if not (child := os.fork()):
            pacing.note_throttled(files[0], clock.now, 500)
            os._exit(0)
        os.waitpid(child, 0)
        assert pacing.wait_for_turn(files[1]) >= clock.start + 500
    assert not pacing.is_throttling(files[1])


def test_with_no_folder_to_lock_a_process_still_keeps_its_pace(files, clock, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "/dev/null")
    monkeypatch.setattr(pacing, "_unshared_states", {})
    for _ in range(100):
        pacing.wait_for_turn(files[0])
    assert clock.elapsed > 4


def test_a_request_that_waits_keeps_its_place(files, clock, monkeypatch):
    for _ in range(20):
        pacing.wait_for_turn(files[0])
    asked, sleep, overtaking = clock.now, clock.sleep, []

    def sleep_while_another_asks(seconds):
        monkeypatch.setattr(clock, "sleep", sleep)
        overtaking.append(pacing.wait_for_turn(files[1]) - asked)
        overtaking.append(seconds)

    monkeypatch.setattr(clock, "sleep", sleep_while_another_asks)
    pacing.wait_for_turn(files[0])
    assert overtaking == pytest.approx([0.1, 0.05], abs=0.002)
