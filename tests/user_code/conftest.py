import sys
import textwrap

import pytest

from tests.support.files import write


@pytest.fixture
def project(tmp_path, monkeypatch):
    """project(mine="...", pk__a="...") writes mine.py and pk/a.py in the working directory."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [str(folder), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    written = set()

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] in written]:
            del sys.modules[name]

    def define(**sources):
        for name, source in sources.items():
            write(folder, {name.replace("__", "/") + ".py": textwrap.dedent(source).encode()})
            written.add(name.partition("__")[0])
        sys.path_importer_cache.clear()

    define.forget = forget
    yield define
    forget()
