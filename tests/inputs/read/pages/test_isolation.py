"""The helper runs a real extractor that is made to fail on certain pages."""

import threading

import pytest

import prep
from prep.inputs.read.pages import isolation
from prep.inputs.read.pages.page import BadPage

MEMORY = 256 << 20
SABOTAGE = """
import ctypes, os, signal, turbohtml
parse = turbohtml.parse
def failing(data, **options):
    if data == b"crash": ctypes.string_at(0)
    if data == b"kill": os.kill(os.getpid(), signal.SIGKILL)
    if data == b"grow": bytearray(1 << 30)
    if data == b"large": bytearray(150 << 20)
    if data == b"files": raise OSError(24, "Too many open files")
    if data.startswith(b"SIG"):
        signal.signal(number := getattr(signal, data.decode()), signal.SIG_DFL)
        os.kill(os.getpid(), number)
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
    monkeypatch.setattr(isolation, "_thread_state", threading.local())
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


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGHUP", "SIGXCPU", "SIGALRM"])
def test_a_signal_from_outside_drops_no_page(extract, name):
    with pytest.raises(prep.DataError, match=r"stopped from outside|stalled"):
        extract(name.encode())


def test_an_error_of_the_system_drops_no_page(extract):
    with pytest.raises(prep.DataError, match="Too many open files"):
        extract(b"files")


def limit_helper(folder, name, soft, hard):
    with open(folder / "sitecustomize.py", "a") as file:
        file.write(f"import resource\nresource.setrlimit(resource.{name}, ({soft}, {hard}))\n")


@pytest.mark.parametrize("name", ["RLIMIT_AS", "RLIMIT_DATA"])
@pytest.mark.parametrize(
    "page",
    [
        b"large",
        b"crash",
        b"<p>a" * 4_000_000,
    ],
    ids=range(3),
)
def test_a_lower_limit_than_the_pages_own_is_out_of_memory(extract, tmp_path, name, page):
    limit_helper(tmp_path, name, 120 << 20, 120 << 20)
    assert extract(b"Small") == "Small"
    with pytest.raises(prep.DataError, match="Out of memory"):
        extract(page)


@pytest.mark.parametrize("name", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_limit_that_is_soft_or_higher_changes_nothing(extract, tmp_path, name):
    limit_helper(tmp_path, name, 120 << 20, 300 << 20)
    assert extract(b"large") == "large"
    with pytest.raises(BadPage, match="256 MiB"):
        extract(b"grow")


def test_a_small_stack_is_no_fault_of_a_page(extract, tmp_path):
    limit_helper(tmp_path, "RLIMIT_STACK", 1 << 20, 1 << 20)
    with pytest.raises(prep.DataError, match="ulimit"):
        extract(b"crash")
