import gzip

import pytest

import prep
from tests.support.files import zipped

PAGE = """<!DOCTYPE html><HTML><head>{}<title>T</title><style>p {{margin: 0}}</style></head>
<body><!-- No. --><h1>The caf\u00e9</h1><P>One &amp;
  <b>t</b>wo.<br>Three.<script>var a = "<p>no</p>";</script>
<table><tr><td>a<td>b</table><pre>if x:\n    y</pre></body></HTML>"""
TEXT = "The caf\u00e9\nOne & two.\nThree.\na | b\nif x:\n    y"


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
        ("", "cp850", "cp850"),
        ('<META CHARSET="ISO-8859-1">', "cp1252", None),
    ],
)
def test_a_page_however_saved(read, meta, encoding, option, newline):
    data = PAGE.format(meta).replace("\n", newline).encode(encoding)
    assert read("a.HTML", data, input_format="html", encoding=option)[0] == [TEXT]


def test_bad_bytes_in_a_page_follow_on_error(read):
    page = b"<meta charset=utf-8><p>caf\xe9 x"
    with pytest.raises(prep.DataError, match=r"a\.html: the page has bytes that its encoding"):
        read("a.html", page)
    assert read("a.html", page, on_error="replace")[0] == ["caf\ufffd x"]


def test_unclosed_tags_lose_nothing_up_to_a_limit(read):
    page = "<p>A</p><nav><div>B</nav>" + "<div>" * 390 + "caf\u00e9 " * 30_000
    assert read("a.html", page, extract="all")[0] == ["A\nB\n" + " ".join(["caf\u00e9"] * 30_000)]
    _, counts = read("a.html", "<div>" * 10**5 + "</b>" * 10**5)
    assert counts.dropped == {"page that has tags nested deeper than the limit of 400": 1}


def test_a_sites_scripts_and_styles_are_no_pages(read):
    site = zipped({"index.html": b"<p>One.", "a.css": b"p {}", "a.js": b"var a;"})
    documents, counts = read("a.zip", site, input_format="html")
    assert (documents, counts.passed_over) == (["One."], {"not a page": 2})


def test_a_page_has_a_limit(read):
    with pytest.raises(prep.DataError, match="limit of 64 MiB"):
        read("a.html.gz", gzip.compress(b"a" * (1 << 20)) * 5000, input_format="html")


def test_each_source_has_its_own_extraction(build, tmp_path):
    page = "<nav><a href=/>Home</a></nav><p>Page"
    inputs = []
    for extract in (None, "main", "none"):
        (tmp_path / f"{extract}.html").write_text(page)
        inputs.append(prep.Source(tmp_path / f"{extract}.html", extract=extract))
    built = build(inputs, format="text", extract="all")
    assert sorted(built.texts()) == sorted(["Home Page", "Page", page])
