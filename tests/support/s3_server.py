"""moto, or the real server at PREP_TEST_S3, behind a proxy that adds faults."""

import base64
import functools
import hashlib
import http.client
import json
import logging
import os
import uuid
from urllib.parse import urlsplit

from tests.support.server import Server

KEYS = {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret-key"}


@functools.cache
def _endpoint():
    if real := os.environ.get("PREP_TEST_S3"):
        return real
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    return f"http://127.0.0.1:{server.get_host_and_port()[1]}"


class S3(Server):
    """With one new bucket, at `root`."""

    refused_etags = ()  # The spellings that never match in If-Match: "quoted", "bare".
    is_private = False

    def __init__(self):
        import botocore.session

        super().__init__()
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.root = f"s3://{self.name}"
        self.environment = KEYS | {"AWS_ENDPOINT_URL": self.url, "AWS_DEFAULT_REGION": "us-east-1"}
        self.client = botocore.session.get_session().create_client(
            "s3", "us-east-1", None, True, None, _endpoint(), *KEYS.values()
        )
        self.client.create_bucket(Bucket=self.name)

    def answer(self, request):
        claimed = request.headers.get("Content-MD5")  # S3 checks it, and moto does not.
        if claimed and base64.b64decode(claimed) != hashlib.md5(request.body).digest():
            return error(400, "BadDigest")
        if self.is_private and "Authorization" not in request.headers:
            return error(403, "AccessDenied")
        sent = {name: value for name, value in request.headers.items() if name != "Expect"}
        if etag := sent.get("If-Match"):
            if ("quoted" if etag.startswith('"') else "bare") in self.refused_etags:
                return error(412, "PreconditionFailed")
            sent["If-Match"] = '"{}"'.format(etag.strip('"'))
        connection = http.client.HTTPConnection(urlsplit(_endpoint()).netloc)
        connection.request(request.method, request.path, request.body, sent)
        response = connection.getresponse()
        body = response.read()
        connection.close()
        dropped = {"server", "date", "connection", "transfer-encoding"}
        dropped |= set() if request.method == "HEAD" else {"content-length"}
        headers = {k.title(): v for k, v in response.getheaders() if k.lower() not in dropped}
        return response.status, headers, body

    def put(self, name, data, **options):
        self.client.put_object(Bucket=self.name, Key=name, Body=data, **options)
        return f"{self.root}/{name}"

    def digests(self, folder):
        listed = self.client.list_objects_v2(Bucket=self.name, Prefix=f"{folder}/")
        keys = [item["Key"] for item in listed.get("Contents", [])]
        bodies = (self.client.get_object(Bucket=self.name, Key=key)["Body"].read() for key in keys)
        return {
            key[len(folder) + 1 :]: hashlib.sha256(body).hexdigest()
            for key, body in zip(keys, bodies, strict=True)
        }

    def open_uploads(self):
        return self.client.list_multipart_uploads(Bucket=self.name).get("Uploads", [])


class MetadataService(Server):
    """Stands in for the service that gives a cloud machine the credentials of its role."""

    def answer(self, request):
        if not request.path.endswith("/role"):
            return 200, {}, b"token" if request.method == "PUT" else b"role"
        key, secret = KEYS.values()
        role = {"AccessKeyId": key, "SecretAccessKey": secret, "Token": "session"}
        return 200, {}, json.dumps(role | {"Expiration": "2100-01-01T00:00:00Z"}).encode()


def error(status, code):
    return status, {}, f"<Error><Code>{code}</Code><Message>No</Message></Error>".encode()
