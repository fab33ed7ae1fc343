"""A folder means the same on disk, in a bucket and in an archive."""

import itertools
import json

import pyarrow as pa
import pytest

import prep
from tests.support import text
from tests.support.files import arrow, jsonl, parquet, tar, write, zipped
from tests.support.reading import by_split, stream_documents

SIDE_FILES = {"LICENSE": b"Copy it.", "loader.py": b"import datasets", "SHA256SUMS": b"00  a"}


def content(name):
    """One document, which is the file's name."""
    savers = {"parquet": parquet, "jsonl": jsonl, "arrow": lambda r: arrow(r, pa.ipc.new_stream)}
    save = savers.get(name.rpartition(".")[2])
    return save([{"text": name}]) if save else name.encode()


def state(*names):
    return json.dumps({"_data_files": [{"filename": name} for name in names]}).encode()


# The data files of each split, and the files that are not read.
LAYOUTS = {
    "notes": ({"train": "README.md LICENSE a.txt b.py test_results.txt"}, {}),
    "notes on training": ({"train": "training_plan.txt test_results.txt dev_notes/a.txt"}, {}),
    "scripts": ({"train": "train.py test.py"}, {}),
    "names": (
        {"train": "Train.jsonl other.jsonl", "validation": "dev.jsonl", "test": "my_test.jsonl"},
        SIDE_FILES | {"README.md": b"About it."},
    ),
    "alike": ({"train": "w/wiki.train.raw", "validation": "w/wiki.valid.raw"}, {}),
    "markdown": ({"train": "train.md", "test": "test.md"}, {"DATASHEET.md": b"About it."}),
    "folder and file": ({"train": "train/00.jsonl", "test": "test.jsonl"}, {}),
    "folders": ({"train": "a/train/pos/1.txt b/x.txt", "test": "a/test/pos/1.txt"}, {}),
    "partitions": ({"train": "l=a/split=train/0.parquet", "test": "l=b/split=test/0.parquet"}, {}),
    "topics": ({"train": "training_manuals.jsonl dev_blog.jsonl notice_board.txt"}, {}),
    "unread by the Hub": (
        {"train": "AA/wiki_00 a.md"},
        {"README.md": b"---\npretty_name: A\n---\nHi.", "loader.py": b"import datasets"},
    ),
    "cache": (
        {"train": "a-train.arrow"},
        {"dataset_info.json": b"{}", "cache-1.arrow": content("cached.arrow")},
    ),
    "tables": ({"train": "a.parquet"}, {"README.md": b"About it.", "LICENSE.txt": b"Copy it."}),
    "clone": (
        {
            "train": "set/data/train-00000-of-00001.parquet beside.txt",
            "extra": "set/data/extra-00000-of-00001.parquet",
        },
        {f"set/{name}": data for name, data in (SIDE_FILES | {"README.md": b"Hi."}).items()},
    ),
    "saved": (
        {"train": "train/data-0.arrow", "unsupervised": "unsupervised/data-0.arrow"},
        {
            "dataset_dict.json": b'{"splits": ["train", "unsupervised"]}',
            "train/state.json": state("data-0.arrow"),
            "train/cache-1.arrow": content("cached.arrow"),
            "unsupervised/dataset_info.json": b'{"description": "Notes about a mill."}',
        },
    ),
    "spark": (
        {"train": "part-0.parquet _mine.txt"},
        {"_SUCCESS": b"It went well.", "_temporary/0/p.parquet": content("stale.parquet")},
    ),
}


def files_of(layout):
    splits, others = LAYOUTS[layout]
    return {name: content(name) for names in splits.values() for name in names.split()} | others


@pytest.mark.parametrize(
    ("layout", "place"),
    [
        *itertools.product(LAYOUTS, ["disk", "a.zip", "a.tar"]),
        *(
            pytest.param(layout_name, "bucket", marks=pytest.mark.slow)
            for layout_name in ("clone", "saved", "spark")
        ),
    ],
)
def test_a_layout_gives_its_splits_and_reports_the_rest(request, tmp_path, layout, place):
    files = files_of(layout)
    if place == "disk":
        path = write(tmp_path, files)
    elif place == "bucket":
        for name, data in files.items():
            request.getfixturevalue("bucket").put(f"in/{name}", data)
        path = "gs://bucket/in"
    else:
        packed = (zipped if place == "a.zip" else tar)({f"top/{n}": d for n, d in files.items()})
        path = write(tmp_path, {place: packed}) / place
    texts_by_split, counts = by_split(path, unit_bytes=300)
    splits, others = LAYOUTS[layout]
    assert texts_by_split == {split: sorted(names.split()) for split, names in splits.items()}
    assert counts.passed_over.total() == len(others)
    assert counts.layouts or len(splits) == 1


@pytest.mark.slow
def test_what_datasets_saves(tmp_path):
    import datasets

    whole = datasets.Dataset.from_dict({"text": text.documents(10)})
    whole.info.description = "Short notes about a mill."
    saved = whole.train_test_split(3)
    saved.save_to_disk(tmp_path, num_shards={"train": 2, "test": 1})
    datasets.load_from_disk(tmp_path).map(lambda row: {"text": "Cached."})
    assert list(tmp_path.glob("*/cache-*"))
    assert by_split(tmp_path)[0] == {split: sorted(saved[split]["text"]) for split in saved}
    next(tmp_path.glob("train/data-*")).unlink()
    with pytest.raises(prep.DataError, match=r"arrow is missing, though state\.json lists it"):
        by_split(tmp_path)


@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/000.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")],
)
@pytest.mark.parametrize("pattern", ["", "/**"])
def test_a_table_with_a_log_is_refused_by_name(tmp_path, log, kind, pattern):
    write(tmp_path / "t", {log: b"{}", "a.parquet": content("a.parquet")})
    with pytest.raises(prep.UsageError, match=f"/t is a table in the {kind} format"):
        by_split(f"{tmp_path}{pattern}")


def test_a_partitions_key_is_a_field(tmp_path):
    names = ["Lang=en/y=1/a.parquet", "Lang=zh%2FHans/a.txt", "Lang=__HIVE_DEFAULT_PARTITION__/a"]
    write(tmp_path, {name: content(name) for name in names})
    documents, _ = stream_documents(tmp_path, language_field="lang")
    assert sorted(document.group for document in documents) == ["en", "unknown", "zh/Hans"]


@pytest.mark.parametrize("name", ["in", "in.zip"])
def test_choosing_and_renaming_splits(tmp_path, name):
    write(tmp_path / "in", files_of("names"))
    path = write(tmp_path, {"in.zip": zipped(files_of("names"))}) / name
    assert by_split(path, hub_split="t*t")[0] == {"test": ["my_test.jsonl"]}
    renamed = prep.Source(path, hub_split="validation", split="test")
    assert by_split(renamed)[0] == {"test": ["dev.jsonl"]}
    assert by_split([prep.Source(path, hub_split="train"), renamed])[0].keys() == {"train", "test"}
    assert len(by_split(prep.Source(path, split="train"))[0]["train"]) == 4
    with pytest.raises(prep.UsageError, match="It has: test, train, validation"):
        by_split(path, hub_split="extra")


def test_a_split_that_an_input_cannot_have_is_refused(tmp_path):
    write(tmp_path, files_of("notes"))
    assert by_split(tmp_path, hub_split="train")[0].keys() == {"train"}
    for inputs, options in [
        (tmp_path, {"hub_split": "test"}),
        (prep.Source(tmp_path, hub_split="test"), {}),
    ]:
        with pytest.raises(prep.UsageError, match="It has: train"):
            by_split(inputs, **options)


def test_a_file_that_a_source_holds_out_is_not_also_trained_on(tmp_path):
    write(tmp_path, {"a.txt": b"A", "b.txt": b"B"})
    held_out = prep.Source(tmp_path / "b.txt", split="test")
    assert by_split([tmp_path, held_out])[0] == {"train": ["A"], "test": ["B"]}


@pytest.mark.parametrize(
    "layout", ["names", "alike", "folder and file", "folders", "partitions", "topics", "scripts"]
)
@pytest.mark.parametrize("way", ["glob", "one by one", "as a shell expands *"])
def test_files_that_are_named_get_their_folders_splits(tmp_path, layout, way):
    splits, _ = LAYOUTS[layout]
    files = {name: content(name) for names in splits.values() for name in names.split()}
    write(tmp_path, files)
    inputs = {
        "glob": f"{tmp_path}/**",
        "one by one": [tmp_path / name for name in files],
        "as a shell expands *": list(tmp_path.iterdir()),
    }[way]
    assert by_split(inputs)[0] == {split: sorted(names.split()) for split, names in splits.items()}
    if "test" in splits and way != "as a shell expands *":  # A folder with no splits is all read.
        assert by_split(inputs, hub_split="test")[0].keys() == {"test"}


def test_so_do_those_of_a_glob_on_the_hub(hub):
    address = hub.add("org/a", files_of("folder and file"))
    assert by_split(f"{address}/**/*.jsonl")[0] == {
        "train": ["train/00.jsonl"],
        "test": ["test.jsonl"],
    }


def test_a_glob_builds_what_its_folder_does(build, tmp_path):
    files = {
        f"{split}.txt": text.corpus(99, seed).encode()
        for seed, split in enumerate(["train", "test"])
    }
    folder = write(tmp_path / "in", files)
    expected = build(folder, test_fraction=0.5).shard_digests()
    assert build(f"{folder}/*.txt", test_fraction=0.5).shard_digests() == expected


@pytest.mark.parametrize(
    "names",
    [
        "train.en newstest2014.en",
        "europarl.de-en.en dev/newsdev2016.en",
        "train.tags.en IWSLT14.TED.tst2012.en",
        "train.en wmt_test.en",
        "eng.train eng.testa",
        "myTrain.txt myTest.txt",
        "a-train.txt b-heldout.txt",
        "a.jsonl test.jsonl",
        "a.jsonl dev/00.jsonl",
        "corpus.txt corpus_test.txt",
        "notes.txt valid.txt",
        "corpus.txt dev.txt",
        "TalesV2-train.txt Tales-valid.txt",
        "wiki_en_train.jsonl wiki_test.jsonl",
        "train_small.jsonl test_full.jsonl",
        "shard_000.jsonl lambada_test.jsonl",
    ],
)
@pytest.mark.parametrize("pattern", ["in", "in/**", "in.zip", "outer.tar"])
def test_a_held_out_name_with_no_split_is_refused(tmp_path, names, pattern):
    files = {name: content(name) for name in names.split()}
    write(tmp_path / "in", files)
    write(tmp_path, {"in.zip": zipped(files), "outer.tar": tar({"in.zip": zipped(files)})})
    training, held_out = files
    with pytest.raises(prep.UsageError, match=f"{held_out} is named like held-out.*split"):
        by_split(f"{tmp_path}/{pattern}")
    assert len(by_split(prep.Source(f"{tmp_path}/{pattern}", split="train"))[0]["train"]) == 2
    inputs = [tmp_path / "in", prep.Source(tmp_path / "in" / held_out, split="test")]
    assert by_split(inputs)[0] == {"train": [training], "test": [held_out]}


@pytest.mark.parametrize(
    "names",
    [
        "train.txt contest2014.txt latest.txt protest.txt testimony.txt Devon.txt",
        "a.txt test_results.txt blood_test.csv.txt how-to-test-soil.txt test1.txt",
        "a.txt evaluation.txt testing/a.txt the_last_holdout.txt",
        "train.txt the_turing_test.txt",
        "driving.txt driving+test.txt the+town+held+out.txt",
        "training/a.txt performance+evaluation/b.txt",
        "setup.py requirements.txt requirements-dev.txt test-requirements.txt tests/test.jsonl",
        "setup.py requirements-train.txt requirements-test.txt scripts/test",
        "setup.py train/run.py train/notes.txt train/more.txt test/a.py",
        "requirements.txt train/a.py test/b.py",
        "main.py train/a.py.gz test.py.gz",
        "a.jsonl ab_test_reports.jsonl",
        "index.md training.md testing.md validation.md",
        "index.md training/a.md test/b.md",
    ],
)
@pytest.mark.parametrize("pattern", ["", "/**"])
def test_a_name_that_merely_has_such_a_word_is_trained_on(tmp_path, names, pattern):
    names = [name.replace("+", " ") for name in names.split()]
    write(tmp_path, {name: content(name) for name in names})
    texts_by_split, counts = by_split(f"{tmp_path}{pattern}")
    assert texts_by_split == {"train": sorted(names)} and not counts.hints


def test_so_is_a_note_deep_among_many(tmp_path):
    names = [*(f"{n}.txt" for n in range(100)), "tools/profiler/TEST"]
    assert by_split(write(tmp_path, {name: content(name) for name in names}))[0] == {
        "train": sorted(names)
    }


@pytest.mark.parametrize("held_out", ["data/test.jsonl", "data/newstest2014.en"])
def test_a_project_does_not_hide_its_held_out_data(tmp_path, held_out):
    write(tmp_path, {name: content(name) for name in ("setup.py", "data/a.jsonl", held_out)})
    with pytest.raises(prep.UsageError, match=f"{held_out} is named like held-out"):
        by_split(tmp_path)


def test_nor_does_an_archive_of_its_own(tmp_path):
    write(tmp_path, {"a.tar": tar({"train.txt": b"A"}), "b.tar": tar({"test.txt": b"B"})})
    with pytest.raises(prep.UsageError, match=r"b\.tar/test\.txt is named like held-out"):
        by_split(tmp_path)
    assert by_split(tmp_path / "b.tar")[0] == {"train": ["B"]}


def test_so_is_the_only_input_with_a_warning(build, tmp_path, caplog):
    assert build(write(tmp_path / "in", {"test.txt": b"A trial."}), format="text").texts() == [
        "A trial."
    ]
    assert "test.txt is named like held-out data" in caplog.text


@pytest.mark.parametrize("pattern", ["in", "in/*", "in.zip"])
def test_a_config_that_no_input_has_is_refused(build, tmp_path, pattern):
    write(tmp_path, {"in/de.txt": b"A", "in.zip": zipped({"de.txt": b"A"})})
    with pytest.raises(prep.UsageError, match="--hub_config chooses among"):
        build(f"{tmp_path}/{pattern}", hub_config="de")
    with pytest.raises(prep.UsageError, match="--hub_config chooses among"):
        build(prep.Source(f"{tmp_path}/{pattern}", hub_config="de"))


def test_a_fraction_makes_only_the_splits_that_an_input_lacks(build, tmp_path, caplog):
    documents = text.documents(300, sentences=(2, 2))
    folder = write(tmp_path / "in", {"train.txt": "\n\n".join(documents).encode()})
    options = {"format": "text", "max_encoder_length": 256, "test_fraction": 0.2}
    test_alone = sorted(build(folder, **options).texts("test"))
    both = build(folder, validation_fraction=0.3, **options)
    assert sorted(both.texts("test")) == test_alone
    assert 65 < len(both.texts("validation")) < 115
    assert sorted(both.texts() + both.texts("test") + both.texts("validation")) == sorted(documents)

    write(folder, {"test.txt": b"Mine."})
    from_folder = build(folder, validation_fraction=0.3, **options)
    assert from_folder.texts("test") == ["Mine."]
    assert sorted(from_folder.texts("validation")) == sorted(both.texts("validation"))
    (folder / "test.txt").rename(folder / "dev.txt")
    build(folder, format="text")
    assert "BigBird evaluates only on a split called test" in caplog.text
