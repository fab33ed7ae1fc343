import contextlib
import subprocess
import sys
import time

import psutil
import pytest

import prep
from tests.support import text
from tests.support.builds import Interrupted, command, run
from tests.support.files import write

TEXTS = ["One\r\ntwo", "Drop me", "Three"]


@pytest.fixture
def code(tmp_path, monkeypatch):
    """code(body) defines `mine:clean` in the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def define(body, before=""):
        (tmp_path / "mine.py").write_text(f"{before}\ndef clean(text):\n    {body}\n")
        return "mine:clean"

    yield define
    for name in ("mine", "helper", "pk", "pk.sub", "pk.sub.mod"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("dedup", ["none", "exact"])
def test_it_edits_and_drops_and_is_counted_once(curate, saved, code, dedup):
    transform = code("return None if 'Drop' in text else repr(text)")
    built = curate(saved(TEXTS), transform=transform, dedup=dedup)
    assert built.kept == ["'One\\ntwo'", "'Three'"]
    assert built.counts.dropped == {"transform: it returned None, or no text": 1}
    assert (built.counts.bytes_added, built.counts.bytes_in) == ({"transform": 5}, 19)


@pytest.mark.parametrize("is_late", [False, True])
def test_an_upgrade_of_a_library_that_it_imports_spoils_a_cache(
    curate, saved, code, tmp_path, is_late
):
    def install(version):
        files = {"helper.py": f"VERSION = '{version}'", "h-1.dist-info/top_level.txt": "helper"}
        files["h-1.dist-info/METADATA"] = f"Name: h\nVersion: {version}\n"
        write(tmp_path / "site-packages", {name: data.encode() for name, data in files.items()})
        sys.modules.pop("helper", None)

    sys.path.append(str(tmp_path / "site-packages"))
    body = "return text + helper.VERSION"
    transform = code(f"import helper; {body}") if is_late else code(body, "import helper")
    path = saved(["Release "])
    for version in ("1", "22"):
        install(version)
        built = curate(path, transform=transform, cache_dir=tmp_path / "cache")
        assert built.kept == [f"Release{version}"]


def test_dedup_sees_the_new_text(curate, saved, code):
    built = curate(saved(["A b", "a B"]), transform=code("return text.lower()"), dedup="exact")
    assert built.kept == ["a b"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return {}[text]", r"raised KeyError.* at .*mine\.py, line 4"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("return True", "returned a bool"),
        ("return chr(0xD800)", "not valid Unicode"),
    ],
)
def test_a_failure_names_the_document(build, saved, code, small_units, body, message):
    path = saved([*text.documents(100), "Odd"], "a.jsonl")
    transform = code(f"if text != 'Odd': return text\n    {body}")
    with pytest.raises(prep.DataError, match=rf"a\.jsonl, line 101: .*{message}"):
        build(path, transform=transform, format="tokens", on_error="skip")


@pytest.mark.parametrize(
    ("name", "before", "message"),
    [
        ("absent:clean", "", "no module absent"),
        ("mine:other", "", "has no function other"),
        ("mine.py:clean", "", "must be module:function"),
        ("mine:clean", "def", "raised SyntaxError"),
        ("mine:clean", "import absent", "raised ModuleNotFoundError"),
    ],
)
def test_a_function_that_cannot_be_had(build, saved, code, name, before, message):
    code("return text", before)
    with pytest.raises(prep.UsageError, match=message):
        build(saved(TEXTS), transform=name)


def test_changed_code_reuses_no_work(curate, saved, code, inline, small_units, tmp_path):
    documents = text.documents(60)
    path, options = saved(documents), {"out": tmp_path / "out"}
    inline.stop_after = 2
    with pytest.raises(Interrupted):
        curate(path, transform=code("return text.upper()"), **options)
    inline.stop_after = None
    built = curate(path, transform=code("return text.lower()"), **options)
    assert built.kept == sorted(map(str.lower, documents))
    with pytest.raises(prep.UsageError, match="the code of the transform differs"):
        curate(path, transform=code("return text.title()"), **options)


@pytest.mark.parametrize(
    ("before", "changed"),
    [
        ("from helper import f", "helper.py"),
        ("import pk.sub.mod\nf = pk.f", "pk/__init__.py"),
        ("import sys\nsys.path.insert(0, 'lib')\nfrom helper import f", "lib/helper.py"),
    ],
)
def test_a_module_that_it_imports_is_part_of_its_code(
    curate, saved, code, tmp_path, before, changed
):
    options = {"transform": code("return f(text)", before), "out": tmp_path / "o"}
    path = saved(["a b"])
    write(tmp_path, {"pk/sub/mod.py": b"", "pk/sub/__init__.py": b"", changed: b"f = str.upper"})
    assert curate(path, **options).kept == ["A B"]
    (tmp_path / changed).write_text("f = str.title")
    with pytest.raises(prep.UsageError, match="the code of the transform differs"):
        curate(path, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dedup": "exact", "max_line_repeats": 50},
        {"tokenizer": None, "temperature": 2, "max_tokens": "1M", "dedup": "near"},
    ],
    ids=str,
)
def test_it_is_called_once_for_each_document(curate, saved, code, small_units, options):
    transform = code("return None if text in seen else seen.add(text) or text", "seen = set()")
    documents = text.documents(300, sentences=(4, 6))
    assert curate(saved(documents), transform=transform, **options).kept == sorted(documents)


@pytest.mark.slow
def test_a_crash_is_not_called_a_lack_of_memory(saved, code, model, tmp_path):
    transform = code("ctypes.string_at(0)", "import ctypes")
    arguments = ["--tokenizer", model, "--transform", transform, "--format", "tokens"]
    done = run("build", saved(TEXTS), "--out", "out", *arguments, status=1, cwd=tmp_path)
    assert "crashed, with SIGSEGV" in done.stderr and "out of memory" not in done.stderr


@pytest.mark.slow
def test_a_worker_in_a_long_call_ends_with_its_build(saved, code, model, tmp_path):
    body = "Path('pid').write_text(str(os.getpid())); re.match('(a+)+b', 'a' * 99)"
    transform = code(body, "import os, re\nfrom pathlib import Path")
    arguments = ["--tokenizer", model, "--transform", transform, "--format", "tokens"]
    with subprocess.Popen(command("build", saved(TEXTS), "--out", "out", *arguments)) as build:
        while not (tmp_path / "pid").exists() or not (tmp_path / "pid").read_text():
            assert build.poll() is None
            time.sleep(0.05)
        worker = psutil.Process(int((tmp_path / "pid").read_text()))
        build.kill()
    with contextlib.suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
        worker.kill()
        pytest.fail("The worker lives on.")
