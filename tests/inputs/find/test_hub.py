"""Hub datasets, through the real client, against a loopback server."""

import gzip
import json
from collections import defaultdict

import pytest
import yaml

import prep
from tests.support.files import delimited, jsonl, parquet, zipped
from tests.support.reading import read_documents, stream_documents


def content(name):
    rows = [{"text": f"{name} row {n}", "n": n} for n in range(3)]
    savers = {"parquet": parquet, "csv": delimited, "jsonl": jsonl}
    savers["gz"] = lambda rows: gzip.compress(jsonl(rows))
    savers["json"] = lambda rows: json.dumps(rows).encode()
    savers["txt"] = lambda rows: "".join(row["text"] + "\n" for row in rows).encode()
    savers["zip"] = lambda rows: zipped({"inner.jsonl": jsonl(rows)})
    return savers[name.rpartition(".")[2]](rows)


def repo(names, configs=None):
    card = f"---\n{yaml.safe_dump({'configs': configs})}---\n" if configs else ""
    return {name: content(name) for name in names.split()} | {"README.md": card + "# A dataset\n"}


TWO_CONFIGS = [
    {"config_name": "20231101.en", "data_files": [{"split": "train", "path": "en/train-*"}]},
    {"config_name": "20231101.de", "data_dir": "de"},
]
WIKI = repo(
    "en/train-0.parquet en/train-1.parquet en/x.parquet de/train.parquet de/dev.parquet",
    TWO_CONFIGS,
)
LAYOUTS = {
    "sharded": repo(
        "data/train-00000-of-00002.parquet data/train-00001-of-00002.parquet other.parquet "
        "data/test-00000-of-00001-abc.parquet data/extra_set-00000-of-00001.parquet"
    ),
    "folders": repo("training/a.jsonl training/deep/b.jsonl my_eval/c.jsonl val2/test.jsonl"),
    "names": repo("x-train.csv x_valid.csv sub/test.1.csv contest.csv"),
    "no-keywords": repo("devices.jsonl latest.jsonl .hidden.jsonl __cache__/a.jsonl"),
    "mixed-kinds": repo("a.parquet b.parquet notes.txt config.json"),
    "plain-text": repo("train.txt valid.txt"),
    "compressed": repo("c4-train.00000-of-00002.json.gz c4-validation.00000-of-00001.json.gz"),
    "array": repo("all.json"),
    "archive": repo("train.zip"),
    "card-list": repo(
        "a/1.csv a/2.csv b/test.csv", [{"config_name": "x", "data_files": ["a/*", "b/*"]}]
    ),
    "card-default": repo(
        "a/x.jsonl b/deep/y.jsonl b/z.jsonl",
        [
            {"config_name": "a", "data_files": "a/*"},
            {
                "config_name": "b",
                "default": True,
                "data_files": [{"split": "holdout", "path": ["b/**/*.jsonl"]}],
            },
        ],
    ),
    "20231101.en": WIKI,
    "20231101.de": WIKI,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_documents_and_splits_equal_those_of_datasets(hub, tmp_path, layout):
    import datasets

    datasets.config.USE_PARQUET_EXPORT = False
    name, wanted = f"Some-Org/{layout}.v2", layout if layout[0].isdigit() else None
    documents, _ = stream_documents(hub.add(name, LAYOUTS[layout]), hub_config=wanted)
    ours = defaultdict(list)
    for document in documents:
        ours[document.file.split].append(document.text)
    theirs = datasets.load_dataset(name, wanted, cache_dir=str(tmp_path))
    assert {k: sorted(v) for k, v in ours.items()} == {
        k: sorted(v["text"]) for k, v in theirs.items()
    }


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_a_clone_gives_the_documents_of_its_address(hub, tmp_path, layout):
    attributes = "*.arrow filter=lfs diff=lfs\n*.parquet filter=lfs diff=lfs\n"
    files = LAYOUTS[layout] | {".gitattributes": attributes, "LICENSE": "Copy it."}
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    wanted = layout if layout[0].isdigit() else None
    clone, address = (
        [
            (document.file.split, document.file.held_out_splits, document.text)
            for document in documents
        ]
        for documents, _ in (
            stream_documents(source, hub_config=wanted)
            for source in (tmp_path, hub.add("org/a", files))
        )
    )
    assert clone == address != []


def test_a_build_keeps_the_splits_and_records_the_revision(hub, build):
    address = hub.add("org/a", LAYOUTS["sharded"])
    first = hub.repos["org/a"].main
    built = build(address, format="text", test_fraction=0.5)
    assert built.manifest.counts.records == {"train": 6, "test": 3, "extra_set": 3}
    assert built.manifest.inputs["revisions"] == {"org/a": first}
    assert all(first in line for line in hub.requests("/resolve/|/tree/"))
    hub.add("org/a", repo("b.csv"))
    assert build(f"{address}@{first}", format="text", test_fraction=0.5).manifest == built.manifest
    held_out = build(f"{address}@{first}", format="text", test_fraction=0.5, hub_split="train")
    assert sorted(held_out.texts() + held_out.texts("test")) == sorted(built.texts())
    with pytest.raises(prep.UsageError, match="input added"):
        build(address, format="text", test_fraction=0.5, out=built.folder)


def test_choosing_configs_and_paths(hub):
    address = hub.add("org/wiki", WIKI)
    with pytest.raises(prep.UsageError, match=r"no default.*20231101\.en, 20231101\.de"):
        read_documents(address)
    with pytest.raises(prep.UsageError, match="nothing that matches --hub_config fr"):
        read_documents(address, hub_config="fr")
    assert len(read_documents(address, hub_config="2023*")[0]) == 12
    assert len(read_documents(f"{address}/en/x.parquet")[0]) == 3
    assert len(read_documents(f"{address}/en")[0]) == 9
    with pytest.raises(prep.DataError, match="no such revision"):
        read_documents(f"{address}@v9")


def test_a_loading_script_is_never_run(hub):
    with pytest.raises(prep.DataError, match="remote code is never run"):
        read_documents(hub.add("org/script", {"script.py": "raise SystemExit", "README.md": "#"}))
    assert not hub.requests(r"script\.py")
