"""Nothing that is published confirms a guess at what was masked."""

from pathlib import Path

import pytest

from prep.dataset.reader import DatasetReader
from prep.publish import folder as to_folder
from tests.support.exports import rows_by_split
from tests.support.files import jsonl, write

PLAIN = {"text": "No address here.", "by": "jo@a.org"}


@pytest.fixture
def export(build, tmp_path):
    """export(text, **options) -> the folder of an export of that text and of `PLAIN`."""

    def run(text, **options):
        inputs = write(tmp_path / "in", {"a.jsonl": jsonl([{"text": text}, PLAIN])})
        return build(inputs, format="documents", tokenizer=None, **options).folder

    return run


def ids(folder):
    return [row["id"] for row in rows_by_split(folder)["train"]]


@pytest.mark.parametrize(
    ("at", "options"), [("@", {}), ("&#64;", {"transform": "html:unescape"})], ids=str
)
def test_two_guesses_give_the_same_published_files(export, tmp_path, at, options):
    published = []
    for name in ("ann", "bob"):
        dataset = DatasetReader(export(f"Ask {name}{at}a.org.", pii="mask", **options))
        to_folder.publish(dataset, str(tmp_path / name), overwrite=False)
        published.append({file.name: file.read_bytes() for file in Path(tmp_path, name).iterdir()})
    assert published[0] == published[1]


def test_other_ids_stay(export):
    masked, plain = ids(export("Ask ann@a.org.", pii="mask")), ids(export("Ask ann@a.org."))
    assert masked[0] != plain[0] and masked[1] == plain[1]


def test_masking_an_export_replaces_just_the_ids_of_what_it_masks(export, build):
    before, after = [], []
    for name in ("ann", "bob"):
        before.append(ids(folder := export(f"Ask {name}@a.org.")))
        after.append(ids(build(folder, format="documents", tokenizer=None, pii="mask").folder))
    assert after[0] == after[1] and after[0][1] == before[0][1]
