"""Crawls with bad records, and pages that a crawler cut short."""

import gzip
import random
import re
import sys

import pytest

import prep
from prep.inputs.read.warc.warc_records import DAMAGED_RECORD
from tests.support.crawls import HTML, framed, record

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXTS = [
    f"Page {number} starts.\r\n\r\nIt has a middle.\nPage {number} ends." for number in range(5)
]
PLAIN = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n"
WRITERS = {
    "warc": lambda text: framed(PLAIN + text.encode()),
    "wet": lambda text: framed(text.encode(), b"WARC-Type: conversion\r\n"),
    "with digests": lambda text: record(text, "", kind="conversion"),
}
PACKERS = {
    "plain": b"".join,
    "one gzip stream": lambda records: gzip.compress(b"".join(records)),
    "gzip": lambda records: b"".join(map(gzip.compress, records)),
    "one zstd frame": lambda records: zstd.compress(b"".join(records)),
}


def longer(data, by):
    return re.sub(
        rb"(?<=Content-Length: )\d+", lambda old: b"%d" % (int(old[0]) + by), data, count=1
    )


FAULTS = {
    "too short": lambda data: longer(data, -5),
    "short by a line": lambda data: longer(data, -len("\nPage 2 ends.")),
    "short by a paragraph": lambda data: longer(data, -len(TEXTS[2].partition(".")[2])),
    "too long": lambda data: longer(data, 30),
    "long by a record": lambda data: longer(data, len(data)),
    "past the end": lambda data: longer(data, 10**5),
    "past the limit": lambda data: longer(data, 10**15),
    "no length": lambda data: data.replace(b"Content-Length", b"Content-Lenght"),
    "no number": lambda data: data.replace(b"Content-Length: ", b"Content-Length: -"),
    "no first line": lambda data: data.partition(b"\n")[2],
    "garbled first line": lambda data: b"WXRC" + data[4:],
    "no type": lambda data: data.replace(b"WARC-Type", b"WARC-T\xffpe"),
    "garbled type": lambda data: data.replace(b"WARC-Type: ", b"WARC-Type: \0"),
    "no blank line": lambda data: data.replace(b"\r\n\r\n", b"\r\n", 1),
    "cut in the header": lambda data: data[:26],
    "cut in the block": lambda data: data[:-12],
    "zeros": lambda data: bytes(len(data)),
}


@pytest.fixture
def texts(read):
    def read_texts(data, **options):
        documents, counts = read("a.warc", data, **options)
        return [text.replace("\r\n", "\n") for text in documents], counts

    return read_texts


def all_but(*numbers):
    return [text.replace("\r\n", "\n") for n, text in enumerate(TEXTS) if n not in numbers]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", WRITERS)
def test_a_bad_record_costs_only_itself(texts, kind, fault):
    records = list(map(WRITERS[kind], TEXTS))
    records[2] = FAULTS[fault](records[2])
    for pack in PACKERS.values():
        actual, counts = texts(pack(records), on_error="skip")
        assert actual == all_but(2)
        assert counts.dropped == {DAMAGED_RECORD: 1} and counts.lost_bytes == len(records[2])
        with pytest.raises(prep.DataError, match=r"record 2 .* --on_error skip"):
            texts(pack(records))


@pytest.mark.parametrize("kind", WRITERS)
def test_no_wrong_length_garbles_a_page_or_loses_another(texts, kind):
    records = list(map(WRITERS[kind], TEXTS))
    for by in range(-len(TEXTS[3]), 2 * len(records[4]), 1 if kind == "wet" else 3):
        actual, counts = texts(
            b"".join([*records[:3], longer(records[3], by), records[4]]), on_error="skip"
        )
        assert [text.strip() for text in actual] == (all_but(3) if counts.dropped else all_but())


@pytest.mark.parametrize("bad", [(0,), (4,), (1, 2), (0, 2, 3)])
@pytest.mark.parametrize("fault", ["too short", "past the limit", "garbled first line"])
def test_each_bad_record_is_counted_wherever_it_is(texts, fault, bad):
    records = list(map(WRITERS["wet"], TEXTS))
    data = b"".join(FAULTS[fault](data) if n in bad else data for n, data in enumerate(records))
    actual, counts = texts(data, on_error="skip")
    assert actual == all_but(*bad) and counts.dropped.total() == len(bad)


@pytest.mark.parametrize("first", [b"", b"WARC-Date: 2026-01-01\r\n"])
def test_a_record_that_is_cut_anywhere_in_its_header_is_counted(texts, first):
    records = [framed(text.encode(), first + b"WARC-Type: conversion\r\n") for text in TEXTS]
    for size in range(1, records[2].index(b"\r\n\r\n") + 4):
        data = b"".join([*records[:2], records[2][:size], *records[3:]])
        actual, counts = texts(data, on_error="skip")
        assert actual == all_but(2) and counts.dropped == {DAMAGED_RECORD: 1}, size
        with pytest.raises(prep.DataError, match="record 2 "):
            texts(data)


def test_an_address_may_end_as_a_record_starts(texts):
    page = record("A page.", "", kind="conversion", url="http://a.test/WARC/1.0")
    assert texts(page * 2)[0] == ["A page."] * 2


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize(
    ("line_end", "record_id"), [("\n", b""), ("\r\n", b"WARC-Record-ID: <urn:uuid:1>\r\n")]
)
def test_a_page_with_no_digest_may_end_in_a_quoted_record(texts, line_end, record_id, ending):
    page = "It looks so:\n\nWARC/1.0\nWARC-Type: resource\nContent-Length: 5\n\nhello" + ending
    headers = b"WARC-Type: conversion\r\n" + record_id
    actual, counts = texts(framed(page.replace("\n", line_end).encode(), headers) * 2)
    assert [text.strip() for text in actual] == [page.strip()] * 2 and not counts.dropped


def test_reading_goes_back_further_than_memory_holds(texts, monkeypatch):
    monkeypatch.setattr("prep.inputs.read.streams.stream_window._MEMORY_BYTES", 1000)
    records = list(map(WRITERS["wet"], TEXTS))
    actual, _ = texts(longer(records[0], 10**9) + b"".join(records) * 2000, on_error="skip")
    assert actual == all_but() * 2000


def test_stray_bytes_between_records_cost_no_page(texts):
    records = list(map(WRITERS["wet"], TEXTS))
    assert texts(b"A stray line\r\n".join(records), on_error="skip")[0] == all_but()


@pytest.mark.parametrize("kind", WRITERS)
def test_a_page_may_quote_a_record(texts, kind):
    quoting = f"It looks so:\r\n\r\n{WRITERS['wet']('Quoted.').decode()}"
    actual, counts = texts(WRITERS[kind](quoting) * 2)
    assert len(actual) == 2 and actual[0].startswith("It looks so") and not counts.dropped


@pytest.mark.parametrize("bad", [0, 2])
@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_a_corrupt_stream_costs_only_its_record(texts, codec, bad):
    checked = {zstd.CompressionParameter.checksum_flag: 1}
    pack = gzip.compress if codec == "gzip" else lambda data: zstd.compress(data, options=checked)
    streams, rng = [pack(WRITERS["with digests"](text)) for text in TEXTS], random.Random(0)
    for _ in range(20):
        changed = bytearray(streams[bad])
        changed[rng.randrange(12, len(changed))] ^= 0xFF
        actual, counts = texts(
            b"".join([*streams[:bad], changed, *streams[bad + 1 :]]), on_error="skip"
        )
        assert actual == all_but(bad) and counts.dropped == {DAMAGED_RECORD: 1}


COMMON_CRAWL = framed(
    b"software: Nutch 1.6 (CC)/CC WarcExport 1.0\r\nisPartOf: CC-MAIN-2016-07\r\n",
    b"WARC-Type: warcinfo\r\n",
)
OPEN, CLOSED = b"<html><p>The tide tab", b"<html><p>The tide table.</html>\n<!-- cached -->\n"
MIB = 1 << 20


def sized(size):
    return b"<html><!--" + b" " * (size - 13 - len(OPEN)) + b"-->" + OPEN


@pytest.mark.parametrize(
    ("info", "body", "http", "flag", "is_kept"),
    [
        (COMMON_CRAWL, CLOSED, {}, "length", True),
        (COMMON_CRAWL, OPEN, {}, "length", True),
        (b"", CLOSED, {}, "length", True),
        (b"", gzip.compress(CLOSED), {"Content-Encoding": "gzip"}, "length", True),
        (b"", OPEN, {}, "length", False),
        (COMMON_CRAWL, OPEN, {}, "time", False),
        (COMMON_CRAWL, OPEN, {}, "disconnect", False),
        (COMMON_CRAWL, OPEN, {"Content-Length": str(len(OPEN))}, "length", False),
        (COMMON_CRAWL, sized(MIB), {}, "length", False),
        (COMMON_CRAWL, sized(MIB), {"Content-Length": str(MIB)}, None, False),
        (b"", sized(MIB), {"Transfer-Encoding": "chunked"}, None, False),
        (b"", sized(MIB), {"Content-Length": str(MIB + 900)}, None, False),
        (b"", sized(5 * MIB), {}, None, False),
        (b"", sized(MIB + 1), {}, None, True),
        (b"", sized(MIB - 7) + b"</html>", {}, None, True),
        (b"", OPEN, {"Content-Length": "21", "X-Crawler-Content-Length": "900"}, None, False),
        (
            b"",
            OPEN,
            {"X-Crawler-Content-Length": "41", "X-Crawler-Content-Encoding": "gzip"},
            None,
            True,
        ),
    ],
    ids=range(17),
)
def test_a_page_is_dropped_if_it_was_cut_whatever_its_flag(texts, info, body, http, flag, is_kept):
    page = record(body, http=HTML | http, **({"Truncated": flag} if flag else {}))
    actual, counts = texts(info + page)
    assert len(actual) == is_kept
    assert counts.dropped == ({} if is_kept else {"page that was cut short by the crawler": 1})


def test_a_type_on_a_line_of_its_own_is_no_damage(read):
    folded = framed(b"The text.", b"WARC-Type:\r\n conversion\r\n")
    assert read("a.wet", folded)[0] == ["The text."]
