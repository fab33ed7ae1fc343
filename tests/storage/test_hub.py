import os

import pytest

import prep
from prep import storage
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
    hub.fail("GET .*/resolve/", "stall", times=99)
    with pytest.raises(prep.DataError, match="gave up after 2 attempts"):
        storage.read(f"{address}/a.txt")
