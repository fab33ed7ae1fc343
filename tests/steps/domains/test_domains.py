import gzip
import itertools

import pytest

import prep
from tests.support.crawls import record
from tests.support.files import jsonl, parquet, tar

BLOCKED = [
    "bad.test/?to=http://good.test",
    "https://A.b.BAD.test.:80/x",
    "http://me@bad.test",
    "http://b\u00fccher.test",
]
ALLOWED = [
    "http://notbad.test/bad.test",
    "http://bad.test.org",
    "http://bad.test@good.test",
    "http://[",
    "",
]
ROWS = [
    {"text": f"Page {n}", "image": {"url": "http://bad.test"}, "meta": {"url": url}}
    for n, url in enumerate(BLOCKED + ALLOWED)
]
KEPT = [row["text"] for row in ROWS[len(BLOCKED) :]]
PLAIN = b"bad.test\nxn--bcher-kva.test\n"
UT1 = {"adult/domains": PLAIN, "adult/urls": b"good.test/x\n", "adult/usage": b"org\n"}


@pytest.mark.parametrize(
    "files",
    [
        {"list.txt": PLAIN},
        {"list.txt": "# A list\r\n\r\n*.BAD.test\r\n.b\u00fccher.test  # Why\r\n".encode("utf-16")},
        {"list.gz": gzip.compress(PLAIN)},
        {"hosts": b"127.0.0.1 localhost\n0.0.0.0 bad.test xn--bcher-kva.test # Why\n"},
        {
            "adblock.txt": b"good.test,org##.ad\n! A\n"
            b"||bad.test^\n||xn--bcher-kva.test^\n||good.test/ad\n@@||org^\n"
        },
        {"list.csv": b'domain,why\n"bad.test",spam\nhttps://xn--bcher-kva.test/\n'},
        {"ranks.csv": b"1,bad.test\n2,xn--bcher-kva.test\n"},
        {"adult.tar.gz": gzip.compress(tar(UT1))},
        UT1,
    ],
)
def test_lists_in_their_usual_forms(curate, saved, tmp_path, files):
    for name, data in files.items():
        (tmp_path / "lists" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lists" / name).write_bytes(data)
    built = curate(saved(ROWS), block_domains=tmp_path / "lists")
    assert built.kept == KEPT and built.counts.dropped == {"block_domains: its domain is listed": 4}


def test_a_crawl_beside_text_and_a_changed_list(curate, tmp_path, tiny_tables):
    (tmp_path / "a.warc").write_bytes(record("Bad", url="http://w.d40.test/") + record("Good"))
    (tmp_path / "b.txt").write_text("Plain")
    (tmp_path / "list").write_text("".join(f"d{number}.test\n" for number in range(99)))
    inputs = [tmp_path / "a.warc", tmp_path / "b.txt"]
    options = {"block_domains": [tmp_path / "list"], "cache_dir": tmp_path / "cache"}
    for _ in range(2):
        assert curate(inputs, out=tmp_path / "out", **options).kept == ["Good", "Plain"]
    (tmp_path / "list").write_text("a.test\n")
    with pytest.raises(prep.UsageError, match="the list of domains differs"):
        curate(inputs, out=tmp_path / "out", **options)
    assert curate(inputs, **options).kept == ["Bad", "Plain"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", b"This is a page of prose.\n", "1 of its 1 lines are no domains"),
        ("a.txt", b"# Nothing\n", "it has no domain"),
        ("a.gz", gzip.compress(PLAIN, mtime=0)[:-9], "cannot be read"),
        ("all.tar", tar(UT1 | {"press/domains": b"good.test"}), "harmless ones such as press"),
    ],
    ids=itertools.count(),
)
def test_a_list_that_cannot_be_meant(curate, saved, tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(prep.PrepError, match=message):
        curate(saved(ROWS), block_domains=tmp_path / name)


def test_documents_with_no_address_cannot_be_blocked(curate, saved, tmp_path):
    (tmp_path / "list").write_bytes(PLAIN)
    with pytest.raises(prep.UsageError, match="No record has the field 'url'"):
        curate(saved(["A page"]), block_domains=tmp_path / "list")


def test_a_crawl_with_no_text_is_not_blamed_on_its_addresses(curate, tmp_path):
    (tmp_path / "list").write_bytes(PLAIN)
    (tmp_path / "a.warc").write_bytes(record("<p>Gone.", status="404 Not Found"))
    with pytest.raises(prep.DataError, match=r"no text was found \(1 x page that is a redirect"):
        curate(tmp_path / "a.warc", block_domains=tmp_path / "list")


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_each_records_url_is_found(curate, tmp_path, suffix):
    (tmp_path / "list").write_text("bad.test\n")
    rows = [
        {"text": "Good", "url": "http://good.test/", "metadata": {"url": None}},
        {"text": "Top", "url": "http://bad.test/", "metadata": None},
        {"text": "Below", "url": "", "metadata": {"url": "http://bad.test/"}},
    ]
    if suffix == "jsonl":
        rows += [*rows[1:2] * 1100, {"text": "Late", "Meta": {"URL": ["http://bad.test/"]}}]
    (path := tmp_path / f"a.{suffix}").write_bytes(
        {"jsonl": jsonl, "parquet": parquet}[suffix](rows)
    )
    assert curate(path, block_domains=tmp_path / "list").kept == ["Good"]
    assert curate(path, block_domains=tmp_path / "list", where="url != x").kept == ["Good"]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_whole_source_of_records_without_a_url_is_refused(curate, saved, tmp_path, suffix):
    (tmp_path / "list").write_bytes(PLAIN)
    rows = [{"text": "A page", "link": "http://bad.test/"}]
    (path := tmp_path / f"a.{suffix}").write_bytes(
        {"jsonl": jsonl, "parquet": parquet}[suffix](rows)
    )
    options = {"block_domains": tmp_path / "list", "cache_dir": tmp_path / "cache"}
    with pytest.raises(prep.UsageError, match=rf"a\.{suffix}: no record .*block_domains: none"):
        curate([saved(ROWS), path], **options)
    inputs = [saved(ROWS), prep.Source(path, block_domains="none")]
    assert curate(inputs, **options).kept == sorted([*KEPT, "A page"])
