"""WikiExtractor's output and WikiText."""

import gzip

import pytest

import prep

SAVED = pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")]
)


def article(title, body):
    return f'<doc id="1" url="http://a.test/" title="{title}">\n{title}\n\n{body}\n\n</doc>\n'


@SAVED
@pytest.mark.parametrize("name", ["wiki_00", "wiki.txt"])
@pytest.mark.parametrize("unit_bytes", [None, 37])
def test_wikiextractor(read, encoding, newline, name, unit_bytes):
    dump = (
        article("Mill", "One.\n\nA &lt; \u00e9.") + article("Redirect", "") + article("B", "Two.")
    )
    documents, counts = read(
        name, dump.replace("\n", newline).encode(encoding), unit_bytes=unit_bytes
    )
    assert documents == ["Mill\n\nOne.\n\nA < \u00e9.", "B\n\nTwo."]
    assert counts.dropped == {"article with only a title": 1}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (article("B", "Cut")[:-8], "line 7: the article has no </doc>"),
        ("Stray\ntext\n", "line 7: .*outside"),
    ],
)
def test_wikiextractor_damage(read, fault, message):
    dump = article("A", "One.") + fault + article("C", "Two.")
    with pytest.raises(prep.DataError, match=message):
        read("wiki_00", dump)
    documents, counts = read("wiki_00", dump, on_error="skip")
    assert (documents, counts.dropped.total()) == (["A\n\nOne.", "C\n\nTwo."], 1)


def test_fields_that_are_meant_for_another_input_cost_no_text(read):
    assert read("wiki_00", article("A", "One."), text_field="title,body")[0] == ["A\n\nOne."]


def test_a_signature_yields_to_the_option(read):
    assert read("wiki_00", article("A", "One."), input_format="text")[0][-1] == "</doc>"


@SAVED
def test_wikitext(read, encoding, newline):
    lines = ["", "= Mill =", "", "It is well @-@ known .", "= Wins ; L =", "", "= = Age = =", ""]
    lines += ["1 @,@ 000 years .", "", "= Flour =", "", "Sold ."]
    data = "".join(f" {line} {newline}" for line in lines).encode(encoding)
    assert read("wiki.train.raw", data, input_format="wikitext")[0] == [
        "Mill\nIt is well-known .\n= Wins ; L =\nAge\n1,000 years .",
        "Flour\nSold .",
    ]


@pytest.mark.parametrize("input_format", ["wikiextractor", "wikitext"])
def test_an_article_has_a_limit(read, input_format):
    lines = gzip.compress((b"a" * 1023 + b"\n") * 1024)
    data = gzip.compress(article("A", "")[:-8].encode()) + lines * 5000
    with pytest.raises(prep.DataError, match="limit of 64 Mi characters"):
        read("a.gz", data, input_format=input_format)
