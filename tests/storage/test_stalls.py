"""An upload that stalls is given up, and one that is only slow is not."""

import asyncio
import concurrent.futures
import contextlib
import io
import socket

import pytest

import prep
from prep import storage
from prep.storage import hub as hub_client
from prep.storage.stalls import unless_stalled
from tests.support.s3_server import KEYS

LARGE = b"x" * (32 << 20)  # More than the buffers of both sockets hold.


@pytest.fixture
def deaf_server(monkeypatch):
    """The address of a port that takes connections and never reads."""
    monkeypatch.setenv("PREP_TIMEOUT", "0.3")
    monkeypatch.setenv("PREP_ATTEMPTS", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


def in_the_end(call, *arguments):
    """Fails where the call would hang."""
    with contextlib.ExitStack() as stack:
        threads = concurrent.futures.ThreadPoolExecutor(1)
        stack.callback(threads.shutdown, wait=False)
        return threads.submit(call, *arguments).result(30)


@pytest.mark.parametrize("path", ["s3://bucket/a", "gs://bucket/a"])
def test_a_bucket_that_stops_reading(deaf_server, monkeypatch, path):
    addresses = dict.fromkeys(("AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST"), deaf_server)
    for name, value in (KEYS | addresses).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(prep.DataError, match=r"gave up after 1 attempts \(the upload stalled"):
        in_the_end(storage.write, path, LARGE)


def test_the_hub_that_stops_reading_after_its_client_made_a_new_session(deaf_server):
    import huggingface_hub

    def upload():
        huggingface_hub.close_session()  # As the client does after a failed connection.
        huggingface_hub.get_session().put(deaf_server, content=LARGE)

    hub_client.api()
    with pytest.raises(prep.DataError, match="gave up after 1 attempts"):
        in_the_end(hub_client.call, "hf://datasets/a/b", upload)


def test_a_steady_upload_may_outlast_the_timeout():
    body = io.BytesIO(b"x" * 30)

    async def send():
        while body.read(1):
            await asyncio.sleep(0.01)
        return "sent"

    assert asyncio.run(unless_stalled(send(), body, timeout=0.1)) == "sent"
