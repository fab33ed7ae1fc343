"""A missed look-up of a machine's credentials does not leave its client anonymous."""

import contextlib

import pytest

import prep
from prep import storage
from tests.support.s3_server import KEYS, MetadataService

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr("prep.storage.login._FIRST_WAIT_SECONDS", 0)
    monkeypatch.setattr("prep.storage.retry._FIRST_WAIT_SECONDS", 0)


@pytest.fixture
def metadata(s3, monkeypatch):
    """The only source of credentials for a private bucket."""
    s3.is_private = True
    with contextlib.closing(MetadataService()) as served:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", served.url)
        for name in (*KEYS, "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name)
        yield served


@pytest.mark.parametrize("misses", [0, 1, 4])
def test_a_role_is_found_after_misses_and_then_kept(s3, metadata, misses):
    metadata.fail("GET", 503, times=misses)
    paths = [f"{s3.root}/{number}" for number in range(8)]
    list(storage.parallel_map(lambda path: storage.write(path, b"text"), paths))
    assert {storage.read(path) for path in paths} == {b"text"}
    assert len(metadata.requests("/role$")) == 1


def test_a_slow_metadata_service_is_waited_for(s3, metadata):
    metadata.fail("GET .*credentials/$", "stall", times=99)
    assert storage.read(s3.put("a", b"text")) == b"text"


def test_a_containers_credentials_are_asked_for_again(s3, metadata, monkeypatch):
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{metadata.url}/role")
    monkeypatch.setattr("botocore.utils.ContainerMetadataFetcher.RETRY_ATTEMPTS", 1)
    monkeypatch.setattr("botocore.utils.ContainerMetadataFetcher.SLEEP_TIME", 0)
    metadata.fail("GET", 503, times=2)
    assert storage.read(s3.put("a", b"text")) == b"text"


def test_with_no_role_a_public_bucket_costs_one_look_up(s3, metadata):
    metadata.fail("GET", 404, times=99)
    s3.is_private, path = False, s3.put("a", b"text", ACL="public-read")
    assert storage.read(path) == b"text" and len(metadata.requests("GET")) == 1
    s3.is_private = True
    with pytest.raises(prep.DataError, match="No credentials are in use"):
        storage.read(path)


def test_cloud_storage_looks_again_too(bucket, monkeypatch):
    import fsspec.config
    from google.auth.exceptions import DefaultCredentialsError
    from google.oauth2.credentials import Credentials

    lookups = iter([None, None, Credentials("token")])

    def look_up(**_):
        if credentials := next(lookups):
            return credentials, "project"
        raise DefaultCredentialsError

    def answer(request, answer=bucket.answer):
        is_anonymous = "authorization" not in request.headers
        return (401, {}, b'{"error": {"code": 401}}') if is_anonymous else answer(request)

    path = bucket.put("a", b"text")
    bucket.answer = answer
    for protocol in ("gs", "gcs"):
        monkeypatch.setitem(fsspec.config.conf, protocol, {"token": None})
    monkeypatch.setattr("google.auth.default", look_up)
    monkeypatch.setattr("prep.storage.gcs_client._asks_metadata_service", lambda: True)
    assert storage.read(path) == b"text"
