"""Builds from a long list, whose files are probed only as they are read."""

import gzip
import json
import logging

import pytest

import prep
from prep.engine.forecast import dry_run
from prep.runners.local import LocalRunner
from prep.runners.resources import WorkerLimits
from prep.runners.workspace import Workspace
from tests.support import text
from tests.support.builds import Interrupted, digests, run
from tests.support.files import jsonl

FILES = 40
DOCUMENTS = {"format": "documents", "file_format": "jsonl", "tokenizer": None}


def shard(number, documents=3):
    rows = [{"text": document} for document in text.documents(documents, number)]
    return gzip.compress(jsonl(rows), mtime=0)


def serve(server, count=FILES):
    names = [f"crawl/{number:05}.jsonl.gz" for number in range(count)]
    for number, name in enumerate(names):
        server.put(name, shard(number % FILES, 2 + number % 3))
    return server.put("crawl/all.paths", "\n".join(names).encode())


@pytest.fixture
def crawl(site, clock):
    return serve(site)


@pytest.fixture
def downloads(site):
    """The files that were asked for whole, and not only probed."""
    asked, answer = [], site.answer

    def noting(request):
        if request.headers.get("Range") == "bytes=0-" and request.path.endswith(".gz"):
            asked.append(request.path)
        return answer(request)

    site.answer = noting
    return asked


@pytest.fixture
def probing_first(build, monkeypatch):
    """`build`, as it is for a short list."""

    def build_so(*arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr("prep.inputs.find.path_lists._MAX_PROBED_FILES", 10**6)
            return build(*arguments, **options)

    return build_so


@pytest.mark.parametrize(
    "options", [{}, DOCUMENTS | {"dedup": "near", "min_words": 5}, {"max_tokens": 2000}]
)
def test_the_dataset_is_that_of_probing_first(
    build, probing_first, site, crawl, downloads, tmp_path, options
):
    site.put("crawl/empty.txt", b"")
    site.put("crawl/all.paths", site.files["/crawl/all.paths"] + b"\ncrawl/empty.txt")
    (tmp_path / "local.txt").write_text(text.corpus(20))
    inputs = [crawl, tmp_path / "local.txt"]
    crawled = digests(build(inputs, **options).folder)
    assert len(downloads) == len(set(downloads)) == FILES
    assert crawled == digests(probing_first(inputs, **options).folder)


def test_a_file_that_is_divided_is_read_once(build, probing_first, site, crawl, monkeypatch):
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 20_000)
    site.put("crawl/large.txt", text.corpus(400).encode())
    site.put("crawl/all.paths", site.files["/crawl/all.paths"] + b"\ncrawl/large.txt")
    starts = []

    def note_start(request):
        if request.path == "/crawl/large.txt" and request.headers["Range"] != "bytes=0-1023":
            starts.append(request.headers["Range"].partition("-")[0])

    site.refusal = note_start
    crawled = digests(build(crawl).folder)
    in_the_crawl, starts[:] = sorted(starts), []
    assert crawled == digests(probing_first(crawl).folder)
    assert in_the_crawl == sorted(starts) and len(set(starts)) > 2


def test_two_sources_of_one_list(build, probing_first, crawl):
    inputs = [{"path": crawl, "min_words": 60}, {"path": crawl, "name": "again", "weight": 2}]
    assert digests(build(inputs).folder) == digests(probing_first(inputs).folder)


def test_two_sources_that_read_alike_share_each_read(build, crawl, downloads):
    build([{"path": crawl}, {"path": crawl, "name": "again", "weight": 2}])
    assert len(downloads) == FILES


def test_addresses_that_differ_only_by_query(build, probing_first, site, clock):
    addresses = [site.put(f"get.jsonl.gz?id={number}", shard(number)) for number in range(FILES)]
    address = site.put("all.paths", "\n".join(addresses).encode())
    assert digests(build(address).folder) == digests(probing_first(address).folder)


def test_tasks_are_made_as_they_are_run(build, site, clock, inline, monkeypatch):
    made, make = [], Workspace.task
    monkeypatch.setattr(Workspace, "task", lambda *given: made.append(given[1]) or make(*given))
    inline.stop_after = 2
    with pytest.raises(Interrupted):
        build(serve(site, 100))
    assert len(made) == 3


def test_workers_take_tasks_only_a_little_ahead(tmp_path):
    runner, numbers = LocalRunner(WorkerLimits(1, None)), iter(range(100))
    workspace = Workspace(str(tmp_path), runner, progress=False)
    try:
        next(runner.run(workspace.task(str(number), dict) for number in numbers))
    finally:
        runner.close()
    assert next(numbers) < 5


def test_a_list_in_a_bucket(build, probing_first, s3):
    address = serve(s3)
    assert digests(build(address).folder) == digests(probing_first(address).folder)


def test_reading_starts_after_a_few_requests(build, site, clock, inline, downloads):
    inline.stop_after = 1
    with pytest.raises(Interrupted):
        build(serve(site, 2000))
    assert downloads == ["/crawl/00000.jsonl.gz"] and len(site.log) < 15


@pytest.mark.parametrize("is_changed", [False, True])
def test_a_rerun_reads_on_at_once_and_keeps_no_old_version(
    build, site, crawl, inline, downloads, tmp_path, is_changed
):
    inline.stop_after = 25
    with pytest.raises(Interrupted):
        build(crawl, out=tmp_path / "out")
    if is_changed:
        site.put("crawl/00003.jsonl.gz", shard(99))
    inline.stop_after, site.log[:], downloads[:] = None, [], []
    crawled = digests(build(crawl, out=tmp_path / "out").folder)
    assert len(downloads) == FILES - 25 + is_changed
    assert site.log.index("GET /crawl/00026.jsonl.gz") < site.log.index("GET /crawl/00001.jsonl.gz")
    assert crawled == digests(build(crawl).folder)


def test_up_to_date_only_while_every_file_is(build, site, crawl, downloads, tmp_path):
    out = build(crawl).folder
    downloads.clear()
    build(crawl, out=out)
    assert not downloads
    for other in ({"max_encoder_length": 32}, {"listed_files": 39}):
        site.log.clear()
        with pytest.raises(prep.UsageError, match="holds another dataset"):
            build(crawl, out=out, **other)
        assert len(site.log) < 15
    site.put("crawl/00003.jsonl.gz", shard(99))
    with pytest.raises(prep.UsageError, match=r"input changed: 00003\.jsonl\.gz"):
        build(crawl, out=out)
    assert digests(build(crawl, out=out, overwrite=True).folder) == digests(build(crawl).folder)


def test_a_cache_spares_all_but_what_is_new_or_changed(build, site, crawl, downloads, tmp_path):
    build(crawl, cache_dir=tmp_path / "cache", listed_files=38)
    site.put("crawl/00003.jsonl.gz", shard(99))
    downloads.clear()
    crawled = digests(build(crawl, cache_dir=tmp_path / "cache", max_encoder_length=32).folder)
    assert sorted(downloads) == [f"/crawl/{number:05}.jsonl.gz" for number in (3, 38, 39)]
    assert crawled == digests(build(crawl, max_encoder_length=32).folder)


def test_a_file_that_changes_as_it_is_read_stops_the_build(build, site, crawl, tmp_path):
    def change(request):
        if request.path == "/crawl/00003.jsonl.gz" and request.headers["Range"] != "bytes=0-1023":
            site.put("crawl/00003.jsonl.gz", shard(99))

    site.refusal = change
    with pytest.raises(prep.DataError, match="changed while being read"):
        build(crawl, out=tmp_path / "out", on_error="skip")
    assert digests(build(crawl, out=tmp_path / "out").folder) == digests(build(crawl).folder)


@pytest.mark.parametrize("status", [403, 429, 503])
def test_an_hour_of_throttling_changes_no_byte(build, site, crawl, clock, inline, status):
    expected = digests(build(crawl).folder)
    site.log.clear()
    site.refusal = lambda _: len(site.log) > 30 and clock.elapsed < 3600 and (status, {}, b"")
    inline.before_task = prep.storage.web_requests._last_served.clear  # As on a new worker.
    assert digests(build(crawl).folder) == expected and clock.elapsed >= 3600


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((404, {}, b""), "HTTP 404"),
        ((403, {}, b""), "refused"),
        ((200, {}, b"<html>Over quota."), "a web page"),
    ],
)
def test_a_listed_file_that_is_not_served(build, site, crawl, clock, answer, message):
    site.refusal = lambda request: "00003" in request.path and answer
    with pytest.raises(prep.DataError, match=rf"00003\.jsonl\.gz: .*{message}"):
        build(crawl, on_error="skip")
    assert clock.elapsed < 10


@pytest.mark.parametrize("stand_ins", [3, 1000])
def test_what_would_be_refused_is_refused_before_the_crawl(
    build, site, crawl, inline, monkeypatch, stand_ins
):
    monkeypatch.setattr("prep.engine.crawl._STAND_INS", stand_ins)
    monkeypatch.setattr("prep.engine.checks.first_look._MIN_INPUT_BYTES", 0)
    site.put("crawl/00000.jsonl.gz", gzip.compress(jsonl([{"text": "\u4e2d\u6587" * 500}] * 9)))
    with pytest.raises(prep.UsageError, match="<unk>"):
        build(crawl, max_unknown=0.1)
    assert not inline.ran


def test_a_full_disk_is_foreseen(build, crawl, inline, monkeypatch, caplog):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 100}))
    inline.stop_after = 0
    with pytest.raises(Interrupted):
        build(crawl)
    assert "this build needs about" in caplog.text


@pytest.mark.parametrize(("free", "fits"), [(400_000, True), (100, False)])
def test_only_true_sizes_refuse_for_space(build, site, clock, monkeypatch, caplog, free, fits):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": free}))
    names = [f"{number:03}.txt" for number in range(100)]
    for name in names:
        site.put(name, text.corpus(1).encode()[:200])
    site.put(names[0], (text.corpus(50).encode() * 20)[:50_000])  # It misleads the sample.
    address = site.put("all.paths", "\n".join(names).encode())
    if fits:
        build(address)
        assert caplog.text.count("this build needs about") == 1
    else:
        with pytest.raises(prep.DataError, match="this build needs about") as refusal:
            build(address)
        assert "GET /099.txt" in site.log and "--cache_dir" not in str(refusal.value)


def test_the_forecast_is_given_once_and_names_only_the_users_cache(
    build, crawl, caplog, monkeypatch, tmp_path
):
    def messages(**options):
        caplog.clear()
        with caplog.at_level(logging.INFO, "prep"):
            build(crawl, out=tmp_path / "out", overwrite=True, **options)
        (expected,) = (line for line in caplog.messages if line.startswith("Expecting"))
        return expected, caplog.text.replace(str(tmp_path), "")

    expected, all_said = messages()
    assert "about 0 Bytes" not in expected and "cache" not in all_said
    monkeypatch.setattr("prep.engine.crawl._STAND_INS", 3)
    assert messages()[0] == expected
    assert "The cache in" in messages(cache_dir=tmp_path / "kept")[1]


def test_an_excluded_list_is_known_by_its_content(build, site, crawl):
    inputs = text.corpus(30)
    out = build(inputs, exclude=crawl).manifest.inputs["exclude"]
    site.put("crawl/00003.jsonl.gz", shard(99))
    assert build(inputs, exclude=crawl).manifest.inputs["exclude"] != out


def test_a_dry_run_asks_for_a_sample(build, site, clock, model, tmp_path, monkeypatch):
    monkeypatch.setenv("PREP_REQUEST_RATE", "10")
    address = serve(site, 1000)
    options = {"inputs": address, "tokenizer": model, "max_unknown": 1, "test_fraction": 0}
    forecast = dry_run.estimate_build(prep.Config(out=tmp_path / "out", **options))
    (source,) = forecast.inputs
    assert len(site.log) < 150 and not forecast.is_whole and forecast.seconds > 200
    assert source.files == 1000 and source.documents == pytest.approx(3000, rel=0.15)

    out = build(address, listed_files=FILES).folder
    options |= {"out": out, "max_encoder_length": 64}
    dry_run.estimate_build(prep.Config(listed_files=FILES, **options))
    with pytest.raises(prep.UsageError, match="holds another dataset"):
        dry_run.estimate_build(prep.Config(**options))


@pytest.mark.slow
def test_stats_reads_only_its_sample(site, model, tmp_path):
    flags = ["--tokenizer", model, "--max_documents", 30, "--json", tmp_path / "stats.json"]
    run("stats", serve(site, 1000), *flags)
    assert len(site.log) < 50 and json.loads((tmp_path / "stats.json").read_text())
