"""Names from the data stay text in a terminal, a spreadsheet and a page."""

import csv
from html.parser import HTMLParser

import pytest

from tests.support.builds import run
from tests.support.files import jsonl

NAMES = ["=HYPERLINK(1)", "<script>a()</script>", "\x1b[2Jx", "$a^$", "\u65e5\u672c\u8a9e"]
SHOWN = [name.replace("\x1b", r"\x1b") for name in NAMES]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def outputs(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("outputs")
    (folder / "a.jsonl").write_bytes(jsonl({"text": "Some words.", "lang": name} for name in NAMES))
    kinds = ("csv", "html", "per_document")
    flags = [f"--{kind}={folder / kind}" for kind in kinds]
    done = run("stats", folder / "a.jsonl", "--tokenizer", model, "--language_field=lang", *flags)
    return {"out": done.stdout, "err": done.stderr} | {k: (folder / k).read_text() for k in kinds}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.chart_text = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        if self.lasttag == "text":
            self.chart_text.append(data)


def test_in_a_terminal(outputs):
    assert "\x1b" not in outputs["out"] and all(name in outputs["out"] for name in SHOWN)
    assert "Warning" not in outputs["err"]


@pytest.mark.parametrize("kind", ["csv", "per_document"])
def test_in_a_spreadsheet(outputs, kind):
    groups = {row["group"] for row in csv.DictReader(outputs[kind].splitlines())}
    assert groups == {"'=HYPERLINK(1)", *SHOWN[1:]}


def test_in_both_charts(outputs):
    page = Page(outputs["html"])
    assert [page.chart_text.count(name) for name in SHOWN] == [2] * len(SHOWN)


def test_the_page_runs_nothing_and_fetches_nothing(outputs):
    page = Page(outputs["html"])
    assert "svg" in page.tags and not {"script", "link", "img", "image"} & set(page.tags)
    assert all(link.startswith("#") for link in page.links)
