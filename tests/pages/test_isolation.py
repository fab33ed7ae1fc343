"""The helper runs a real extractor that is made to fail on certain pages."""

import threading

import pytest

import prep
from prep.pages import isolation
from prep.pages.page import BadPage

MEMORY = 256 << 20
SABOTAGE = """
import ctypes, os, signal, turbohtml
parse = turbohtml.parse
def failing(data, **options):
    if data == b"crash": ctypes.string_at(0)
    if data == b"kill": os.kill(os.getpid(), signal.SIGKILL)
    if data == b"grow": bytearray(1 << 30)
    if data == b"once" and not os.path.exists(__file__ + ".seen"):
        open(__file__ + ".seen", "w").close()
        os.abort()
    while data == b"hang": pass
    return parse(data, **options)
turbohtml.parse = failing
"""


@pytest.fixture
def extract(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(isolation, "_of_thread", threading.local())
    return lambda data: isolation.extract(data, None, "main", MEMORY).text


@pytest.mark.parametrize(
    ("page", "reason"), [(b"crash", "crashes"), (b"hang", "takes longer"), (b"grow", "256 MiB")]
)
def test_a_page_costs_only_itself(extract, monkeypatch, page, reason):
    monkeypatch.setattr(isolation, "_SECONDS", 0.5)
    assert extract(b"Before") == "Before"
    with pytest.raises(BadPage, match=reason):
        extract(page)
    assert extract(b"After") == "After"


def test_no_page_is_blamed_for_the_machine(extract):
    assert extract(b"once") == "once"
    with pytest.raises(prep.DataError, match="was killed"):
        extract(b"kill")


def test_a_helper_that_cannot_start_is_an_error(extract, tmp_path):
    (tmp_path / "turbohtml.py").write_text("raise ImportError('It is broken')")
    with pytest.raises(prep.DataError, match="did not start: ImportError: It is broken"):
        extract(b"A page")
