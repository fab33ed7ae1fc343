"""Enough of the Hugging Face Hub for the real `huggingface_hub` and `datasets` clients."""

import atexit
import base64
import dataclasses
import hashlib
import json
import re
import shutil
import tempfile
import uuid
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.server import Server

_REPO = r"(?P<name>[^/]+/[^/]+)"


@dataclasses.dataclass
class Repo:
    private: bool = False
    token: str | None = None
    commits: dict = dataclasses.field(default_factory=dict)
    main: str = ""

    @property
    def files(self):
        return self.commits[self.main]

    def commit(self, files):
        self.main = hashlib.sha1(uuid.uuid4().bytes).hexdigest()
        self.commits[self.main] = {
            k: v.encode() if isinstance(v, str) else v for k, v in files.items()
        }
        return self.main


def _json(value, headers=None):
    return 200, {"Content-Type": "application/json", **(headers or {})}, json.dumps(value).encode()


def _missing(code, status=404):
    return status, {"X-Error-Code": code, "X-Repo-Commit": "0" * 40}, b"{}"


def _oid(data):
    return hashlib.sha1(b"%d" % len(data) + data[: 1 << 20] + data[-(1 << 20) :]).hexdigest()


class Hub(Server):
    page = 3
    signature = 0  # A change makes all signed addresses expire.

    def __init__(self):
        super().__init__()
        home = tempfile.mkdtemp(prefix="hub-home-")
        atexit.register(shutil.rmtree, home, ignore_errors=True)
        self.environment = {"HF_ENDPOINT": self.url, "HF_HOME": home}
        self.reset()

    def reset(self):
        self.repos, self.blobs, self.log, self.faults, self.sent = {}, {}, [], [], 0

    def add(self, name, files, **options):
        self.repos.setdefault(name, Repo(**options)).commit(files)
        return f"hf://datasets/{name}"

    def answer(self, request):
        url = urlsplit(request.path)
        request.query = {key: value[0] for key, value in parse_qs(url.query).items()}
        routes = {
            r"/api/repos/create": self._create,
            r"/api/validate-yaml": lambda request: _json({}),
            r"/blobs/(?P<oid>\w+)": self._blob,
            rf"/api/datasets/{_REPO}(/revision/(?P<revision>[^/]+))?": self._info,
            rf"/api/datasets/{_REPO}/tree/(?P<revision>[^/]+)(/(?P<path>.*))?": self._tree,
            rf"/api/datasets/{_REPO}/paths-info/(?P<revision>[^/]+)": self._paths,
            rf"/api/datasets/{_REPO}/preupload/(?P<revision>[^/]+)": self._preupload,
            rf"/api/datasets/{_REPO}/commit/(?P<revision>[^/]+)": self._commit,
            rf"/datasets/{_REPO}\.git/info/lfs/objects/batch": self._batch,
            rf"(/datasets)?/{_REPO}/resolve/(?P<revision>[^/]+)/(?P<path>.+)": self._resolve,
        }
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern, url.path):
                found = {key: unquote(value or "") for key, value in match.groupdict().items()}
                return (
                    self._within(request, route, **found)
                    if "name" in found
                    else route(request, **found)
                )
        return _missing("EntryNotFound")

    def _within(self, request, route, name, revision="", **found):
        repo = self.repos.get(name)
        if repo is None:
            return _missing("RepoNotFound", 401)
        if repo.token and request.headers.get("Authorization") != f"Bearer {repo.token}":
            return _missing("GatedRepo", 401)
        request.name, request.repo = name, repo
        request.commit = repo.main if revision in ("", "main", "refs/convert/parquet") else revision
        if request.commit not in repo.commits:
            return _missing("RevisionNotFound")
        return route(request, repo.commits[request.commit], **found)

    def _info(self, request, files):
        siblings = [{"rfilename": name} for name in files]
        info = {"id": request.name, "sha": request.commit, "private": request.repo.private}
        return _json(info | {"siblings": siblings})

    @staticmethod
    def _entries(files):
        folders = {name[: m.start()] for name in files for m in re.finditer("/", name)}
        entries = [{"type": "directory", "path": name, "oid": "0" * 40} for name in sorted(folders)]
        return entries + [
            {"type": "file", "path": name, "size": len(data), "oid": _oid(data)}
            for name, data in sorted(files.items())
        ]

    def _tree(self, request, files, path):
        prefix = f"{path.strip('/')}/" if path else ""
        deep = request.query.get("recursive", "").lower() in ("true", "1")
        own = {name: data for name, data in files.items() if name.startswith(prefix)}
        entries = [e for e in self._entries(own) if e["path"].startswith(prefix)]
        entries = [e for e in entries if deep or "/" not in e["path"][len(prefix) :]]
        if path and not entries:
            return _missing("EntryNotFound")
        start = int(request.query.get("cursor", 0))
        following = (
            f"{self.url}{urlsplit(request.path).path}?recursive={deep}&cursor={start + self.page}"
        )
        link = {"Link": f'<{following}>; rel="next"'} if start + self.page < len(entries) else {}
        return _json(entries[start : start + self.page], link)

    def _paths(self, request, files):
        wanted = parse_qs(request.body.decode()).get("paths", [])
        return _json([entry for entry in self._entries(files) if entry["path"] in wanted])

    def _resolve(self, request, files, path):
        if path not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": request.commit}, b"{}"
        self.blobs[oid := _oid(files[path])] = files[path]
        headers = {"X-Repo-Commit": request.commit, "ETag": f'"{oid}"'}
        if path.endswith((".md", ".json")):  # Git holds these itself.
            return 200, headers, files[path]
        elsewhere = self.url.replace("127.0.0.1", "localhost")
        headers |= {"X-Linked-ETag": f'"{oid}"', "X-Linked-Size": len(files[path])}
        return 302, headers | {"Location": f"{elsewhere}/blobs/{oid}?signed={self.signature}"}, b""

    def _blob(self, request, oid):
        if request.method == "PUT":
            self.blobs[oid] = request.body
            return 200, {}, b""
        if request.query["signed"] != str(self.signature) or "Authorization" in request.headers:
            return 403, {}, b"Expired, or given a token that is none of its business."
        data = self.blobs[oid]
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", "")):
            start, end = int(span[1]), min(int(span[2] or len(data)) + 1, len(data))
            return 206, {"Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}, data[start:end]
        return 200, {}, data

    def _create(self, request):
        asked = json.loads(request.body)
        name = f"{asked['organization']}/{asked['name']}"
        status = 409 if name in self.repos else 200
        if status == 200:
            private = asked.get("private") or asked.get("visibility") == "private"
            self.add(name, {".gitattributes": ""}, private=private)
        return status, *_json({"url": f"{self.url}/datasets/{name}"})[1:]

    def _preupload(self, request, files):
        paths = [file["path"] for file in json.loads(request.body)["files"]]
        modes = {
            path: "lfs" if path.endswith((".parquet", ".model")) else "regular" for path in paths
        }
        return _json(
            {
                "files": [
                    {"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()
                ]
            }
        )

    def _batch(self, request, files):
        objects = json.loads(request.body)["objects"]
        for one in (one for one in objects if one["oid"] not in self.blobs):
            one["actions"] = {"upload": {"href": f"{self.url}/blobs/{one['oid']}"}}
        return _json({"transfer": "basic", "objects": objects})

    def _commit(self, request, files):
        files = dict(files)
        for line in map(json.loads, request.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.blobs[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        commit = request.repo.commit(files)
        url = f"{self.url}/datasets/{request.name}/commit/{commit}"
        return _json({"commitOid": commit, "commitUrl": url})
