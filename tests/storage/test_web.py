"""Inputs on a web server, and a crawl's lists of paths."""

import gzip
import pickle
import ssl
from pathlib import Path

import pytest
import trustme

import prep
from tests.support import text
from tests.support.builds import run
from tests.support.files import jsonl, parquet, write, zipped
from tests.support.reading import read_documents

DOCUMENTS = text.documents(400)
ROWS = [{"text": document} for document in DOCUMENTS]
FILES = {
    "a.jsonl.gz": gzip.compress(jsonl(ROWS)),
    "a.txt": "\n\n".join(DOCUMENTS).encode(),
    "a.parquet": parquet(ROWS, row_group_size=50),
    "a.zip": zipped({"a.jsonl": jsonl(ROWS[:200]), "b.jsonl": jsonl(ROWS[200:])}),
}
GZIPPED_PAGE = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
SECRETS = ("hunter2", "s1gnature")
CRAWL = {f"crawl-data/CC-1/segments/{n}/{n}.txt": f"Page {n}.".encode() for n in range(6)}
LIST = {"crawl-data/CC-1/warc.paths.gz": gzip.compress("\n".join(CRAWL).encode() + b"\n")}


@pytest.fixture(autouse=True)
def no_waits(monkeypatch, clock):
    monkeypatch.setattr("prep.storage.retry._FIRST_WAIT_SECONDS", 0.001)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("has_ranges", "has_versions"), [(True, True), (False, True), (True, False)]
)
def test_each_kind_of_server_with_broken_connections(site, name, has_ranges, has_versions):
    site.has_ranges, site.has_versions = has_ranges, has_versions
    for fault in (429, "drop", 503, "cut", "cut"):
        site.fail("GET", fault)
    assert read_documents(site.put(name, FILES[name]), unit_bytes=30_000)[0] == DOCUMENTS


def test_a_stream_is_one_request_and_resumes_where_it_broke(site, monkeypatch):
    monkeypatch.setenv("PREP_ATTEMPTS", "2")
    address = site.put("a.jsonl.gz", data := FILES["a.jsonl.gz"])
    read_documents(address)
    assert len(site.log) == 2
    site.sent = 0
    site.fail("GET", "cut", times=6, after=1)
    assert read_documents(address)[0] == DOCUMENTS and site.sent < len(data) + 2000


@pytest.mark.parametrize("has_versions", [True, False])
def test_a_file_that_changes_is_noticed(site, has_versions):
    site.has_versions, answer = has_versions, site.answer
    site.fail("GET", "cut", after=1 if has_versions else 2)

    def changing(request):
        if not site.faults[0].times and len(site.log) > 3 - has_versions:
            site.put("a.txt", FILES["a.txt"].swapcase())
        return answer(request)

    site.answer = changing
    with pytest.raises(prep.DataError, match="changed while being read"):
        read_documents(site.put("a.txt", FILES["a.txt"]), on_error="skip")


@pytest.mark.parametrize(
    ("name", "answer", "message"),
    [
        ("a.txt", (404, {}, b"Not here."), "HTTP 404"),
        ("a.txt", (403, {}, b"No."), "HTTP 403"),
        ("a.txt", (500, {}, b"Oops."), "gave up"),
        ("a.txt", (200, {}, b"\n<!DOCTYPE html><title>Sorry</title><p>It is gone."), "a web page"),
        ("data", (200, {"Content-Type": "text/html"}, b"<h1>Please log in</h1>"), "a web page"),
        ("a.jsonl", (200, {}, b"<?xml version='1.0'?><Error>Denied</Error>"), "a web page"),
        ("a.warc.gz", (200, {}, b"Rate limit exceeded."), "not compressed"),
        ("a.html", (302, {"Location": "/login.html"}, b""), "a web page"),
        ("a.txt", (200, GZIPPED_PAGE, gzip.compress(b"<html>Over quota.")), "a web page"),
        ("a.txt", (200, {"Content-Type": "application/json"}, b'{"error": 1}'), "likely an error"),
        ("a.txt", (302, {"Location": "/gone.json"}, b""), "likely an error"),
        ("a.txt", (302, {"Location": "/error.txt"}, b""), "likely an error"),
        ("a.txt", (416, {"Content-Range": "bytes */500"}, b""), "HTTP 416"),
        ("a.jsonl.gz", (200, {}, b""), "not compressed"),
    ],
)
def test_an_error_page_is_never_text(site, name, answer, message):
    site.put("login.html", b"<html><p>Log in to go on.")
    site.put("gone.json", b'{"text": "It is gone."}')
    site.put("error.txt", b"It is gone.")
    site.fail(f"GET /{name}", answer, times=99)
    with pytest.raises(prep.DataError, match=message):
        read_documents(f"{site.url}/{name}", on_error="skip")


def test_an_error_page_in_the_middle_is_never_text(site):
    site.fail("GET", (200, {}, b"Come back later."), after=1)
    with pytest.raises(prep.DataError, match="changed"):
        read_documents(site.put("a.txt", FILES["a.txt"]))


def test_a_page_that_is_asked_for_and_files_that_differ_in_their_queries(site):
    names = {"a.html": b"<html><p>A page.", "get?id=1": b"One.", "get?id=2": b"Two.", "b.txt": b""}
    texts, _ = read_documents([site.put(name, data) for name, data in names.items()])
    assert texts == ["A page.", "One.", "Two."]


def test_https(site, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    site._http.socket = context.wrap_socket(site._http.socket, server_side=True)
    address = site.put("a.txt", b"Some text.").replace("http:", "https:")
    with pytest.raises(prep.DataError, match="certificate is not trusted"):
        read_documents(address)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert read_documents(address)[0] == ["Some text."]


@pytest.mark.slow
def test_a_password_or_a_signature_is_never_stored_or_shown(site, tmp_path):
    site.password = "me:hunter2"
    for name, data in (CRAWL | LIST).items():
        site.put(name, data)
    root = site.url.replace("//", "//me:hunter2@")
    flags = [
        "--format",
        "documents",
        "--out",
        "out",
        "--cache_dir",
        "cache",
        "--file_format",
        "jsonl",
    ]
    inputs = [f"{root}/{name}?sig=s1gnature" for name in (*LIST, next(iter(CRAWL)))]
    shown = [run("build", *inputs, *flags, cwd=tmp_path), run("inspect", "out", cwd=tmp_path)]
    shown.append(run("build", f"{root}/none?sig=s1gnature", *flags, status=1, cwd=tmp_path))
    stored = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    stored += [gzip.decompress(data) for data in stored if data.startswith(b"\x1f\x8b")]
    assert not any(
        secret in repr([[(result.stdout, result.stderr) for result in shown], stored])
        for secret in SECRETS
    )


@pytest.mark.parametrize(
    "options",
    [
        {"inputs": "http://me:hunter2@127.0.0.1:9/a.txt?sig=s1gnature"},
        {"inputs": "http://me:hunter2/x@127.0.0.1:9/a.txt"},
        {"inputs": "ftp://me:hunter2@127.0.0.1:9/a.txt"},
        {"inputs": "a.txt", "out": "https://me:hunter2@127.0.0.1:9/a?s1gnature"},
    ],
)
def test_nor_does_a_failure_show_one(options):
    with pytest.raises(prep.PrepError) as failure:
        read_documents(**options)
    assert not any(secret in str(failure.value) for secret in SECRETS)


def test_a_config_keeps_the_whole_address_and_shows_a_part():
    config = pickle.loads(pickle.dumps(prep.Config(inputs="https://me:hunter2@a.test/b?s1gnature")))
    assert config.inputs[0].path.full.endswith("s1gnature") and "hunter2" not in repr(config)


@pytest.mark.parametrize(
    ("wanted", "numbers"), [(None, range(6)), (2, [0, 1]), ("4:", [4, 5]), ("1::3", [1, 4])]
)
@pytest.mark.parametrize("place", ["site", "s3", "disk"])
def test_a_list_stands_for_its_files(request, tmp_path, place, wanted, numbers):
    if place == "disk":
        path = write(tmp_path, CRAWL | LIST) / next(iter(LIST))
    else:
        *_, path = map(request.getfixturevalue(place).put, CRAWL | LIST, (CRAWL | LIST).values())
    assert read_documents(path, listed_files=wanted)[0] == [f"Page {n}." for n in numbers]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("gone.txt", "HTTP 404"),
        ("/etc/hostname", "outside"),
        ("../a.txt", "outside"),
        ("", "no file"),
    ],
)
def test_a_list_that_is_wrong(site, line, message):
    with pytest.raises(prep.PrepError, match=message):
        read_documents(site.put("in/a.paths", f"{line}\n".encode()))


def test_a_list_without_its_files_and_a_choice_without_a_list(tmp_path):
    (path := tmp_path / "warc.paths.gz").write_bytes(*LIST.values())
    with pytest.raises(prep.DataError, match="https:// address"):
        read_documents(path)
    with pytest.raises(prep.UsageError, match="listed_files"):
        read_documents(Path(__file__), listed_files=1)


def test_a_page_that_comes_after_a_good_first_answer_is_never_text(site):
    site.has_versions = False
    site.fail("GET", (200, {}, b"<html>Over quota."), after=1, times=99)
    with pytest.raises(prep.DataError, match="a web page"):
        read_documents(site.put("a.txt", b"Some text."))


@pytest.mark.parametrize("mirror", ["mirror/b.txt", "blobs/3fa2"])
def test_a_redirect_to_a_mirror_is_followed(site, mirror):
    site.fail("GET /a.txt", (302, {"Location": site.put(mirror, b"Some text.")}, b""), times=99)
    assert read_documents(f"{site.url}/a.txt")[0] == ["Some text."]


def test_a_server_that_refuses_a_range_past_the_end(site):
    site.fail("GET", (416, {"Content-Range": "bytes */10"}, b""))
    assert read_documents(site.put("a.txt", b"Some text."))[0] == ["Some text."]


def test_a_listed_path_keeps_its_query(site):
    site.put("d.txt?v=1", b"One.")
    site.put("d.txt?v=2", b"Two.")
    address = site.put("text.paths.gz", gzip.compress(b"d.txt?v=1\nd.txt?v=2\n"))
    assert read_documents(address)[0] == ["One.", "Two."]


@pytest.mark.parametrize("names", [("en/a.txt", "fr/a.txt"), ("a.txt?en", "a.txt?fr")])
def test_two_files_of_one_name_size_and_date_are_two(site, tmp_path, names):
    site.has_versions, answer = False, site.answer

    def dated(request):
        status, headers, body = answer(request)
        return status, headers | {"Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}, body

    site.answer = dated
    for name, word in zip(names, (b"Apples", b"Lemons"), strict=True):
        out = tmp_path / word.decode()
        options = {"format": "documents", "file_format": "jsonl", "cache_dir": tmp_path / "cache"}
        prep.build(prep.Config(inputs=site.put(name, word), out=out, workers=1, **options))
        assert word in b"".join(shard.read_bytes() for shard in out.glob("*-of-*"))


@pytest.mark.parametrize("arguments", [["{}"], ["build", "--inputs={}"]])
def test_nor_does_a_slip_on_the_command_line(arguments):
    address = "http://me:hunter2@127.0.0.1:9/a.txt?sig=s1gnature"
    message = run(*(argument.format(address) for argument in arguments), status=2).stderr
    assert "a.txt" in message and not any(secret in message for secret in SECRETS)
