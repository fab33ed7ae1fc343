"""`gcp-storage-emulator` behind a proxy that adds faults, and that TensorFlow can reach by TLS."""

import base64
import gzip
import hashlib
import http.client
import itertools
import json
import logging
import re
import ssl
import threading
from types import SimpleNamespace
from urllib.parse import parse_qs, quote, unquote, urlsplit

import google_crc32c

from tests.support.server import Server

_GOOGLE = ("storage.googleapis.com", "www.googleapis.com")


def _hash_header(body):
    return f"crc32c={base64.b64encode(google_crc32c.value(body).to_bytes(4)).decode()}"


def _object_of(request):
    url = urlsplit(request.path)
    in_path = unquote(url.path.rpartition("/o/")[2]) if "/o/" in url.path else None
    return parse_qs(url.query).get("name", [in_path])[0]


class Bucket(Server):
    name = "bucket"
    page_size = None
    has_managed_key = False  # Then listings have no checksums.
    may_delete = True  # Replacing an object takes that permission too.
    ignores_ranges = False  # As some proxies do.

    def __init__(self):
        from gcp_storage_emulator.server import create_server

        super().__init__()
        self.gzipped = set()  # The names of the objects with `Content-Encoding: gzip`.
        self._generations = {}
        self._writes = itertools.count(1)
        logging.getLogger("gcp_storage_emulator").setLevel(logging.CRITICAL)  # It logs each 404.
        self._emulator = create_server("127.0.0.1", 0, in_memory=True, default_bucket=self.name)
        self._emulator.start()
        self._port = self._emulator._api._httpd.server_port
        self._one_at_a_time = threading.Lock()  # The emulator has one thread and a short queue.
        self._connect = lambda: http.client.HTTPConnection("127.0.0.1", self._port)

    def close(self):
        super().close()
        self._emulator.stop()

    def answer(self, request):
        # Cloud Storage refuses a body that does not match its checksum. The emulator does not look,
        # nor does it know preconditions, permissions or transcoding.
        claimed = request.headers.get("X-Goog-Hash")
        if claimed and claimed != _hash_header(request.body):
            return 400, {}, b'{"error": {"message": "Provided CRC32C does not match"}}'
        url = urlsplit(request.path)
        query, name = parse_qs(url.query), _object_of(request)
        sent = dict(request.headers)
        is_transcoded = name in self.gzipped and "gzip" not in sent.get("Accept-Encoding", "")
        if is_transcoded or self.ignores_ranges:
            sent.pop("Range", None)
        with self._one_at_a_time:
            generation = self._generations.get(name, 0)
            if query.get("ifGenerationMatch", [str(generation)]) != [str(generation)]:
                return 412, {}, b'{"error": {"message": "Precondition failed"}}'
            if generation and request.method != "GET" and not self.may_delete:
                return 403, {}, b'{"error": {"message": "No storage.objects.delete access"}}'
            connection = self._connect()
            connection.request(request.method, request.path, request.body, sent)
            response = connection.getresponse()
            body = response.read()
            connection.close()
            if request.method == "DELETE":
                self._generations.pop(name, None)
            if not url.path.startswith("/download") and body.startswith(b"{"):
                body = self._as_the_service(json.loads(body), is_write=request.method != "GET")
        # An upload's address must lead back through here.
        own = f"http://127.0.0.1:{self._port}", "http://127.0.0.1:0"
        headers = {
            name: value.replace(own[0], self.url).replace(own[1], self.url)
            for name, value in response.getheaders()
            if name.lower() not in ("content-length", "server", "date", "connection")
        }
        if url.path.startswith("/download") and name in self.gzipped:
            headers |= {} if is_transcoded else {"Content-Encoding": "gzip"}
            body = gzip.decompress(body) if is_transcoded else body
        if self.page_size and re.match(r"/storage/v1/b/\w+/o\?", request.path):
            body = self._page(json.loads(body), parse_qs(urlsplit(request.path).query))
        return response.status, headers, body

    def _as_the_service(self, answer, is_write):
        """The emulator's own generations need not change with each write."""
        for info in answer.get("items") or [answer.get("resource", answer)]:
            if "size" in info:
                if is_write:
                    self._generations[info["name"]] = next(self._writes)
                info["generation"] = str(self._generations[info["name"]])
                if self.has_managed_key and "items" in answer:
                    del info["crc32c"], info["md5Hash"]
        return json.dumps(answer).encode()

    def _page(self, listed, query):
        """The emulator lists all in one answer."""
        start = int(query.get("pageToken", [0])[0])
        items, end = listed.get("items", []), start + self.page_size
        listed["items"] = items[start:end]
        if end < len(items):
            listed["nextPageToken"] = str(end)
        return json.dumps(listed).encode()

    def _direct(self, method, path, body=b""):
        headers = {"Content-Type": "application/octet-stream"}
        return self.answer(SimpleNamespace(method=method, path=path, body=body, headers=headers))[2]

    def put(self, name, data):
        query = f"uploadType=media&name={quote(name, safe='')}"
        self._direct("POST", f"/upload/storage/v1/b/{self.name}/o?{query}", data)
        return f"gs://{self.name}/{name}"

    def get(self, name):
        return self._direct("GET", f"/download/storage/v1/b/{self.name}/o/{quote(name, safe='')}")

    def digests(self, folder):
        listed = json.loads(self._direct("GET", f"/storage/v1/b/{self.name}/o?prefix={folder}/"))
        names = [item["name"] for item in listed.get("items", [])]
        return {n[len(folder) + 1 :]: hashlib.sha256(self.get(n)).hexdigest() for n in names}

    def tensorflow_environment(self, folder):
        """TensorFlow's own client has Google's addresses built in, so it is given a proxy."""
        import trustme

        authority = trustme.CA()
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(*_GOOGLE).configure_cert(self._tls)
        authority.cert_pem.write_to_path(bundle := f"{folder}/authority.pem")
        return {"https_proxy": self.url, "CURL_CA_BUNDLE": bundle, "no_proxy": "127.0.0.1"}

    def tunnel(self, handler):
        """Ends the tunnel here. Nothing is ever forwarded but to the emulator."""
        handler.send_response(200)
        handler.end_headers()
        with self._tls.wrap_socket(handler.connection, server_side=True) as inner:
            type(handler)(inner, handler.client_address, handler.server)
        handler.close_connection = True
