"""A web server with files, of the kinds that there are."""

import base64
import hashlib
import re
import time
from urllib.parse import urlsplit

from tests.support.server import Server


class Clock:
    """Stands in for the module `time`. Only a sleep moves it."""

    def __init__(self):
        self.start = self.now = time.time()

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.now += max(seconds, 0.001)

    @property
    def elapsed(self):
        return self.now - self.start


class Site(Server):
    has_ranges = True
    has_versions = True
    password = None  # As 'user:password'.
    refusal = None  # Takes a request, and gives an answer in place of the file, or None.

    def __init__(self):
        super().__init__()
        self.files = {}

    def put(self, name, data):
        self.files[f"/{name}"] = data
        return f"{self.url}/{name}"

    def answer(self, request):
        if self.refusal and (refused := self.refusal(request)):
            return refused
        wanted = self.password and f"Basic {base64.b64encode(self.password.encode()).decode()}"
        if wanted and request.headers.get("Authorization") != wanted:
            return 401, {}, b"Log in."
        data = self.files.get(request.path, self.files.get(urlsplit(request.path).path))
        if data is None:
            return 404, {"Content-Type": "text/html"}, b"<html>There is no such file.</html>"
        headers = {"ETag": f'"{hashlib.md5(data).hexdigest()}"'} if self.has_versions else {}
        span = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))
        if not (span and self.has_ranges):
            return 200, headers, data
        start, end = int(span[1]), min(int(span[2] or len(data)) + 1, len(data))
        if start >= len(data):
            return 416, {"Content-Range": f"bytes */{len(data)}"}, b""
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{len(data)}"
        return 206, headers, data[start:end]
