import os
from types import SimpleNamespace

import pytest

import prep
from prep import storage
from prep.tokenizers import training
from tests.support import text
from tests.support.builds import Built, run, text_counts, token_counts
from tests.support.files import jsonl, parquet
from tests.support.reading import read_documents

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fault", [429, 503, "cut", "drop"])
@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_transient_errors_lose_and_repeat_nothing(hub, fault, name):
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
        read_documents(hub.add("org/a", {"a.txt": b"Some text."}))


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
    assert "hf auth login" in refused.stderr
    done = run(*arguments, "--test_fraction", 0, env=os.environ | {"HF_TOKEN": "hf_secret"})
    stored = b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert "hf_secret" not in refused.stderr + done.stdout + done.stderr + stored.decode("latin-1")
    built = Built(tmp_path / "out", prep.Manifest.read(tmp_path / "out"))
    assert text_counts(built.rows()) == token_counts(model, documents)


def test_a_request_that_stalls_is_given_up(hub, monkeypatch):
    """The server does answer in the end, so only a timeout can make this fail."""
    address = hub.add("org/a", {"a.txt": b"Some text."})
    monkeypatch.setenv("PREP_TIMEOUT", "0.2")
    monkeypatch.setenv("PREP_ATTEMPTS", "2")
    hub.fail("/resolve/", "stall", times=99)
    with pytest.raises(prep.DataError, match="gave up after 2 attempts"):
        storage.read(f"{address}/a.txt")


def test_a_file_is_resolved_once_and_again_when_its_address_expires(hub):
    documents = text.documents(400)
    address = hub.add("org/a", {"a.parquet": parquet([{"text": row} for row in documents])})
    for resolutions in (1, 2):
        assert read_documents(address, unit_bytes=20_000)[0] == documents
        assert len(hub.requests("resolve.*parquet")) == resolutions
        hub.signature += 1
    assert len(hub.requests("/blobs")) > 50


def test_a_rate_limit_is_waited_out(hub, monkeypatch, caplog):
    waits = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=waits.append))
    hub.fail("resolve.*txt", (429, {"RateLimit": '"resolvers";r=0;t=280'}, b""))
    assert read_documents(hub.add("org/a", {"a.txt": b"Some text."}))[0] == ["Some text."]
    assert waits == [281] and "rate limit is reached. Waiting 281 s" in caplog.text


@pytest.mark.parametrize(
    "answer",
    [(403, {"X-Error-Message": "Quota is full"}, b""), (400, {}, b'{"error": "Quota is full"}')],
)
def test_the_hubs_own_message_is_shown(hub, answer):
    hub.fail("/api", answer)
    with pytest.raises(prep.DataError, match="Quota is full"):
        read_documents(hub.add("org/a", {"a.txt": b"Some text."}))


@pytest.mark.parametrize("call", ["GET /api/datasets/org/a\\?", "/tree/"])
def test_a_call_of_the_api_that_stalls_is_made_again(hub, monkeypatch, call):
    monkeypatch.setenv("PREP_TIMEOUT", "1")
    hub.fail(call, "stall")
    assert read_documents(hub.add("org/a", {"a.txt": b"Some text."}))[0] == ["Some text."]
    assert len(hub.requests(call)) == 2


def splits_of(manifest):
    return dict(manifest.counts.records)


@pytest.mark.parametrize("folder", ["en", "20231101.en"])
def test_a_folder_keeps_its_splits(build, hub, folder):
    files = {f"{folder}/c-train.0.txt": "One.\nTwo.", f"{folder}/c-validation.0.txt": "Three."}
    address = hub.add("org/a", files | {"de/c-train.0.txt": "Eins."})
    built = build([f"{address}/{folder}"], format="text")
    assert splits_of(built.manifest) == {"train": 2, "validation": 1}


def test_the_hubs_conversion_has_configs_and_may_be_partial(build, hub, caplog):
    folders = ["en/partial-train", "en/test", "de/train-part0", "de/train-part1"]
    files = {f"{name}/0000.parquet": parquet([{"text": f"In {name}."}]) for name in folders}
    address = f"{hub.add('org/a', files)}@refs/convert/parquet"
    with pytest.raises(prep.UsageError, match="several configs"):
        build([address], format="text")
    assert splits_of(build([f"{address}/de"], format="text").manifest) == {"train": 2}
    with pytest.raises(prep.UsageError, match="converted only the start of en/partial-train"):
        build([address], format="text", hub_config="en")
    assert splits_of(build([f"{address}/en/*/*"], format="text").manifest) == {
        "train": 1,
        "test": 1,
    }


def test_a_trained_vocabulary_fetches_little_more(build, hub, monkeypatch):
    monkeypatch.setattr("prep.engine.select.sampling.SAMPLE_BYTES", 100_000)
    monkeypatch.setattr("prep.engine.select.sampling._MAX_SAMPLED_HUB_UNITS", 3)
    monkeypatch.setattr("prep.inputs.units.MIN_UNIT_BYTES", 50_000)
    address = hub.add("org/a", {f"{n}.txt": text.corpus(150, seed=n) for n in range(20)})
    build([address], format="tokens")
    given, hub.sent = hub.sent, 0
    assert build([address], format="tokens", tokenizer=None).manifest.tokenizer["size"] > 1000
    assert hub.sent < 1.3 * given


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (["history", "software-testing", "web-dev"], {"train": 3}),
        (["train-00000-of-00001", "holdout-00000-of-00001", "x"], {"train": 2, "holdout": 1}),
    ],
)
def test_which_names_in_a_folder_are_splits(build, hub, names, splits):
    address = hub.add("org/a", {f"data/{name}.txt": "Some text." for name in names})
    assert splits_of(build([f"{address}/data"], format="text").manifest) == splits


def test_a_named_test_folder_is_not_trained_on_in_silence(build, hub, caplog):
    build([f"{hub.add('org/a', {'test/a.txt': 'Some text.'})}/test"], format="text")
    assert "is named like held-out data" in caplog.text


def test_each_small_file_is_in_a_vocabularys_sample(build, hub, monkeypatch):
    monkeypatch.setattr("prep.engine.select.sampling.SAMPLE_BYTES", 30_000)
    seen, train = [], training.train
    monkeypatch.setattr(
        training, "train", lambda lines, *rest: seen.extend(lines) or train(lines, *rest)
    )
    files = {f"{n}.txt": "\n".join(f"{n} {line}" for line in text.documents(150)) for n in range(3)}
    build([hub.add("org/a", files)], format="tokens", tokenizer=None)
    for number in "012":
        size = sum(len(line) for line in seen if line.startswith(number))
        assert size == pytest.approx(10_000, rel=0.1)


def test_a_renamed_repository_costs_no_more_requests(hub):
    hub.add("org/new", {"a.txt": b"0123456789"})
    commit = hub.repos["org/new"].main
    moved = (307, {"Location": f"/datasets/org/new/resolve/{commit}/a.txt"}, b"")
    hub.fail("/org/old/resolve", moved, times=99)
    path = f"hf://datasets/org/old@{commit}/a.txt"
    assert b"".join(storage.read(path, start, start + 1) for start in range(10)) == b"0123456789"
    assert len(hub.requests("/resolve/")) == 2


def test_a_cached_tokenizer_opens_at_once_with_no_network(hub, model):
    from prep.tokenizers import loading

    hub.add("org/model", {"spiece.model": model.read_bytes()})
    expected = loading.load("org/model").data
    hub.log.clear()
    hub.fail("", "drop", times=99)
    assert loading.load("org/model").data == expected and len(hub.log) == 1
