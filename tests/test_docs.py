"""The manual: its commands run, its links lead somewhere, and it names every option.

Blocks marked `bash` or `python` run offline, in order, in one folder for each page. Those marked
`shell` need a network, a cloud or BigBird, so only their `prep` arguments are checked.
"""

import dataclasses
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import prep
from prep.cli import arguments
from tests.support.builds import BIN
from tests.support.text import ROOT, SAMPLE

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [(language, code) for language, code in found if language in languages]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "bash", "python")], ids=lambda p: p.name
)
def test_the_offline_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copytree(SAMPLE, tmp_path / "data")
    (tmp_path / "tfds_builders").symlink_to(ROOT / "tfds_builders")
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    for language, code in blocks(page, "bash", "python"):
        command = ["bash", "-ec"] if language == "bash" else [sys.executable, "-c"]
        code = re.sub(r"pip install [^&\n]*&&", "", code)
        done = subprocess.run(
            [*command, code], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


def test_the_other_examples_are_valid(tmp_path):
    found = [block for page in PAGES for block in blocks(page, "shell", "yaml")]
    shell = "".join(code for language, code in found if language == "shell").replace("\\\n", " ")
    calls = [
        arguments.parse(shlex.split(line, comments=True))
        for line in re.findall("^prep (.*)", shell, re.M)
    ]
    configs = [arguments.to_config(call) for call in calls if "inputs" in call]
    for code in (code for language, code in found if language == "yaml"):
        (tmp_path / "a.yaml").write_text(code)
        configs.append(prep.Config.read(tmp_path / "a.yaml"))
    assert len(configs) > 5 and all(config.inputs for config in configs)


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                titles = re.findall("^#+ (.*)", target.read_text(), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
                ]


def test_every_option_is_documented():
    page = (ROOT / "docs" / "options.md").read_text()
    assert [f.name for f in dataclasses.fields(prep.Config) if f"| `{f.name}`" not in page] == []
