import os

from prep.cli import inspection
from prep.dataset.reader import DatasetReader
from tests.support.builds import run


def test_inspect_shows_labels_with_and_without_colour(build):
    dataset = DatasetReader(
        build(
            "The water is clear.", masked_lm_prob=1, masking="token", max_predictions_per_seq=20
        ).folder
    )
    (plain,), (coloured,) = (
        inspection.describe_records(dataset, "train", 3, c) for c in (False, True)
    )
    assert plain.endswith("=> The water is clear.} [SEP]") and "\n[CLS] {" in plain
    assert "\x1b" not in plain and "\x1b[1;33m{" in coloured


def test_inspect_keeps_any_terminal_safe(build):
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = run("inspect", build("A bell \x1b[2J \u00e9", format="text").folder, env=ascii_only)
    assert r"A bell \x1b[2J \xe9" in shown.stdout and "Documents" in shown.stdout
    assert all(line.startswith("Warning") for line in shown.stderr.splitlines())
