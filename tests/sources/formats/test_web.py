"""Pages, and crawls as `warcio` writes them."""

import gzip
import io

import pytest
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

import prep
from tests.support.files import zipped
from tests.support.reading import stream_documents

PAGE = """<!DOCTYPE html><HTML><head>{}<title>T</title><style>p {{margin: 0}}</style></head>
<body><!-- No. --><h1>The caf\u00e9</h1><P>One &amp;
  <b>t</b>wo.<br>Three.<script>var a = "<p>no</p>";</script>
<table><tr><td>a<td>b</table><pre>if x:\n    y</pre></body></HTML>"""
TEXT = "The caf\u00e9\nOne & two.\nThree.\na b\nif x:\n    y"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("meta", "encoding", "option"),
    [
        ("", "utf-8", None),
        ("", "utf-8-sig", None),
        ("", "utf-16", None),
        ('<meta charset="utf-16">', "utf-8", None),
        ('<meta charset="zlib">', "utf-8", None),
        ("", "cp1252", "cp1252"),
        ('<META CHARSET="ISO-8859-1">', "cp1252", None),
    ],
)
def test_a_page_however_saved(read, meta, encoding, option, newline):
    data = PAGE.format(meta).replace("\n", newline).encode(encoding)
    assert read("a.HTML", data, input_format="html", encoding=option)[0] == [TEXT]


def test_bad_bytes_in_a_page_follow_on_error(read):
    with pytest.raises(prep.DataError, match=r"a\.html.*not valid Unicode"):
        read("a.html", b"<p>caf\xe9 x", input_format="html")
    assert read("a.html", b"<p>caf\xe9 x", input_format="html", on_error="replace")[0] == [
        "caf\ufffd x"
    ]


def test_unclosed_tags_lose_nothing_up_to_a_limit(read):
    page = "<p>A</p><nav><div>B</nav>" + "<div>" * 1990 + "caf\u00e9 " * 30_000
    assert read("a.html", page, input_format="html")[0] == [
        "A\nB\n" + " ".join(["caf\u00e9"] * 30_000)
    ]
    with pytest.raises(prep.DataError, match="limit of 2,000"):
        read("a.html", "<div>" * 10**6 + "</b>" * 10**6, input_format="html")


def test_a_sites_scripts_and_styles_are_no_pages(read):
    site = zipped({"index.html": b"<p>One.", "a.css": b"p {}", "a.js": b"var a;"})
    documents, counts = read("a.zip", site, input_format="html")
    assert (documents, counts.passed_over) == (["One."], {"not a page": 2})


def test_a_page_has_a_limit(read):
    with pytest.raises(prep.DataError, match="limit of 64 MiB"):
        read("a.html.gz", gzip.compress(b"a" * (1 << 20)) * 5000, input_format="html")


def crawl(*records, compress=False):
    """Each record is (type, body, HTTP status, HTTP or WARC headers)."""
    writer = WARCWriter(buffer := io.BytesIO(), gzip=compress)
    writer.write_record(writer.create_warcinfo_record("a.warc", {"software": "a crawler"}))
    for kind, body, status, headers in records:
        options = {"warc_content_type": "text/plain", "warc_headers_dict": headers}
        if status:
            options = {"http_headers": StatusAndHeaders(status, list(headers.items()), "HTTP/1.1")}
        record = writer.create_warc_record(
            "http://a.test/", kind, io.BytesIO(body), len(body), **options
        )
        writer.write_record(record)
    return buffer.getvalue()


def wet(*texts, **options):
    language = {"WARC-Identified-Content-Language": "deu,eng"}
    return crawl(*(("conversion", one.encode(), "", language) for one in texts), **options)


@pytest.mark.parametrize("name", ["a.warc.wet", "a.txt", "a"])
@pytest.mark.parametrize("compress", [False, True])
def test_wet_is_known_by_its_signature(read, tmp_path, name, compress):
    texts = ["Die M\u00fchle.\n\nWARC/1.0\nMehr.", "Zwei."]
    documents, counts = read(name, wet(*texts, compress=compress))
    assert documents == texts and not counts.dropped
    documents, _ = stream_documents(tmp_path / name, language_field="language")
    assert {document.group for document in documents} == {"deu"}


def test_every_page_of_a_crawl_is_a_document_or_a_counted_drop(read):
    page, html = PAGE.format(""), {"Content-Type": "text/html"}
    packed = gzip.compress(page.encode())
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    data = crawl(
        (
            "response",
            page.encode("cp1252"),
            "200 OK",
            {"content-type": "Text/HTML; charset=latin1"},
        ),
        ("response", chunked, "200 OK", html | {"Transfer-Encoding": "chunked"}),
        ("response", b"Plain <b>.", "200 OK", {"Content-Type": "text/plain"}),
        ("metadata", b"fetchTimeMs: 5", "", {}),
        ("response", b"<p>Gone.", "404 Not Found", html),
        ("response", b"\x89PNG", "200 OK", {"Content-Type": "image/png"}),
        ("response", b"\x1b\x02", "200 OK", html | {"Content-Encoding": "br"}),
    )
    documents, counts = read("a.warc", data, on_error="skip")
    assert documents == [TEXT, TEXT, "Plain <b>."]
    assert sorted(counts.dropped.values()) == [1, 1, 1]


def test_a_crawl_that_is_cut_anywhere_gives_no_part_of_a_page(read):
    whole = wet("First page.", "Second page.")
    for end in range(whole.rindex(b"WARC/1.0") + 1, len(whole) - len("\r\n\r\n"), 7):
        with pytest.raises(prep.DataError, match=r"a\.wet: record 2 is cut short"):
            read("a.wet", whole[:end])
        assert read("a.wet", whole[:end], on_error="skip")[0] == ["First page."]
    with pytest.raises(prep.DataError, match="Content-Length is wrong"):
        read("a.wet", whole.replace(b"First page.", b"The first page."))


def test_a_header_has_a_limit(read):
    with pytest.raises(prep.DataError, match="limit of 1 MiB"):
        read("a.warc", gzip.compress(b"WARC/1.0\r\n") + gzip.compress(b"a" * (1 << 20)) * 5000)
