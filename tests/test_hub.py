"""Hub datasets, through the real client, against a loopback server."""

import gzip
import json
import os
from collections import defaultdict

import pytest
import yaml

import prep
from prep.counts import Counts
from prep.sources import discovery, reader
from prep.sources.model import Meter, Part
from tests.support import text
from tests.support.builds import read_documents, run, text_counts, token_counts
from tests.support.files import delimited, jsonl, parquet, zipped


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
def test_documents_and_splits_equal_those_of_datasets(hub, tmp_path, layout):
    import datasets

    datasets.config.USE_PARQUET_EXPORT = False
    name, wanted = f"Some-Org/{layout}.v2", layout if layout[0].isdigit() else None
    config = prep.Config(inputs=hub.add(name, LAYOUTS[layout]), hub_config=wanted)
    ours = defaultdict(list)
    for file in discovery.discover(config).files:
        part = Part(file, 0, file.entry.size)
        ours[file.split] += [d.text for d in reader.read(part, config, Counts(), Meter())]
    theirs = datasets.load_dataset(name, wanted, cache_dir=str(tmp_path))
    assert {k: sorted(v) for k, v in ours.items()} == {
        k: sorted(v["text"]) for k, v in theirs.items()
    }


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


@pytest.mark.parametrize("fault", [429, 503, "cut", "drop"])
@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_passing_faults_lose_and_repeat_nothing(hub, fault, name):
    documents = text.documents(200)
    save = parquet if name == "a.parquet" else jsonl
    address = hub.add("org/a", {name: save([{"text": d} for d in documents])})
    hub.fail("GET /blobs", fault, times=2, after=3)
    hub.fail("GET /api/datasets/org/a/tree", fault)
    assert read_documents(address, unit_bytes=20_000)[0] == documents
    assert not any(fault.times for fault in hub.faults)


def test_a_lasting_fault_ends_in_an_error(hub):
    hub.fail("GET /blobs", 503, times=1000)
    with pytest.raises(prep.DataError, match=r"gave up after 8 attempts \(HTTP 503\)"):
        read_documents(hub.add("org/a", {"a.csv": content("a.csv")}))


def test_a_gated_dataset_and_its_token(hub, model, tmp_path):
    documents = text.documents(50)
    address = hub.add(
        "org/gated", {"a.parquet": parquet([{"text": d} for d in documents])}, token="hf_secret"
    )
    arguments = (
        "build",
        address,
        "--out",
        tmp_path / "out",
        "--tokenizer",
        model,
        "--format",
        "tokens",
    )
    refused = run(*arguments, status=1, env=os.environ | {"HF_TOKEN": "hf_secret_but_wrong"})
    assert "hf auth login" in refused.stderr and len(hub.log) == 1
    done = run(*arguments, "--test_fraction", 0, env=os.environ | {"HF_TOKEN": "hf_secret"})
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert "hf_secret" not in refused.stderr + done.stdout + done.stderr + stored.decode("latin-1")
    from tests.support.builds import Built

    built = Built(tmp_path / "out", prep.Manifest.read(tmp_path / "out"))
    assert text_counts(built.rows()) == token_counts(model, documents)


@pytest.mark.parametrize("format", ["masked", "text"])
def test_publishing_resumes_and_datasets_opens_it(hub, build, tmp_path, format):
    import datasets

    from prep.dataset.reader import Dataset
    from prep.publish.hub import publish

    datasets.config.USE_PARQUET_EXPORT = False
    built = build(text.corpus(150), format=format, shard_size="15kB", test_fraction=0.1)
    shards, name = len(built.manifest.shards), f"me/{format}"
    hub.fail("POST .*/commit/", 400, after=2)
    with pytest.raises(prep.DataError, match="HTTP 400"):
        publish(Dataset(built.folder), f"hf://datasets/{name}", False, False)
    assert hub.repos[name].private and "README.md" not in hub.repos[name].files
    done = run("publish", built.folder, f"hf://datasets/{name}")
    assert f"{shards - 2} shard(s) sent, 2 already there" in done.stdout
    assert len(hub.requests("PUT /blobs")) == shards + 1
    opened = datasets.load_dataset(name, cache_dir=str(tmp_path))
    assert set(opened) == {"train", "test"}
    for split in opened:
        for column, values in built.read(split).items():
            assert opened[split][:][column] == (
                built.texts(split) if format == "text" else values.tolist()
            )
    assert b"input0" not in hub.repos[name].files["manifest.json"]


def test_publishing_replaces_other_files_only_when_told(hub, build):
    from prep.dataset.reader import Dataset
    from prep.publish.hub import publish

    first, second = Dataset(build("One text.").folder), Dataset(build("Another text.").folder)
    publish(first, "hf://datasets/me/a", True, False)
    assert not hub.repos["me/a"].private
    commit = hub.repos["me/a"].main
    assert (
        publish(first, "hf://datasets/me/a", True, False) == 0 and hub.repos["me/a"].main == commit
    )
    with pytest.raises(prep.UsageError, match="--overwrite"):
        publish(second, "hf://datasets/me/a", True, False)
    publish(second, "hf://datasets/me/a", True, True)
    (name,) = (name for name in hub.repos["me/a"].files if name.endswith(".parquet"))
    assert second.manifest.shards[0].crc32c in name
    with pytest.raises(prep.UsageError, match=r"README\.md"):
        publish(first, hub.add("me/b", {"README.md": "My own words."}), False, False)
