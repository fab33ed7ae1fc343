"""`prep inspect --html`."""

import html.parser
import re

import pytest

from prep.cli import arguments, commands
from tests.support import text
from tests.support.files import jsonl

MARKUP = '<script src="http://127.0.0.1:9/a.js"></script><img src=x onerror=alert(1)>'
STORED = sorted(path.parent for path in text.ROOT.glob("tests/fixtures/v*/*/manifest.json"))


class Page(html.parser.HTMLParser):
    def __init__(self, folder, path):
        super().__init__()
        self.names, self.text = set(), ""
        commands.inspect(arguments.parse(["inspect", str(folder), "--html", str(path)]))
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


def test_text_stays_text_and_nothing_is_loaded(build, tmp_path):
    documents = [f"{MARKUP} {document}" for document in text.documents(20)]
    (path := tmp_path / "<b>.jsonl").write_bytes(
        jsonl([{"text": document} for document in documents * 2])
    )
    page = Page(build(path, dedup="exact").folder, tmp_path / "report.html")
    assert MARKUP in page.text and "duplicate" in page.text
    assert page.names.isdisjoint({"script", "img", "link", "src", "href", "onerror"})


@pytest.mark.parametrize("folder", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_each_stored_dataset_has_a_page(folder, tmp_path):
    assert "train" in Page(folder, tmp_path / "report.html").text


def test_a_row_runs_the_way_that_most_of_its_letters_do(build, tmp_path):
    arabic = "RAID " + "هذه جملة قصيرة عن البحر. " * 40
    for name, document, direction in [("a", arabic, "rtl"), ("b", "Some text. " * 40, "ltr")]:
        built = build(document, tokenizer=None, objective="causal")
        Page(built.folder, tmp_path / name)
        assert set(re.findall('<blockquote dir="(.*?)"', (tmp_path / name).read_text())) == {
            direction
        }
        assert "<bdi>&lt;/s&gt;</bdi>" in (tmp_path / name).read_text()


def test_fields_and_domains_are_shown_with_their_names_as_text(build, tmp_path):
    records = [
        {"text": document, "url": f"http://<i{number % 2}>.org/", "score": number, MARKUP: 1}
        for number, document in enumerate(text.documents(20))
    ]
    (path := tmp_path / "a.jsonl").write_bytes(jsonl(records))
    page = Page(build(path, where="score < 5").folder, tmp_path / "report.html")
    assert "20 documents, 0 to 19where: < 5, met by 25.0%" in page.text
    assert "<i0>.org30.0% of 10 documents" in page.text and "approximate" not in page.text
    assert MARKUP in page.text and "svg" in page.names
    assert page.names.isdisjoint({"script", "img", "i0"})


def test_the_page_says_how_to_see_the_measures_of_quality(build, tmp_path):
    built = build(text.documents(1)[0], quality="c4", quality_limits={"sentence_count": 1})
    assert "--signals" in Page(built.folder, tmp_path / "report.html").text
