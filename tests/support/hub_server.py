"""A loopback stand-in for the Hub's write API, with the routes and fields that huggingface_hub's source uses."""

import base64
import hashlib
import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from huggingface_hub import constants
from servers import listening

from handicate import outages

TOKEN, READ_TOKEN = "hf_" + "w" * 34, "hf_" + "r" * 34
HANG_UP = object()


@contextmanager
def serving(respond):
    """Serve `respond(request, body) -> (status, bytes, headers) | HANG_UP` for every method, and yield the URL."""

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            reply = respond(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            if reply is HANG_UP:
                return
            status, data, headers = reply
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(data)} | headers | {"Connection": "close"}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve

    with listening(Handler) as url:
        yield url


def reply(status, document, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return status, json.dumps(document).encode(), {"Content-Type": "application/json"} | headers


class Repository:
    def __init__(self, private):
        self.private, self.tags, self.commits = private, {}, []
        self.commit("initial commit", {".gitattributes": b"*.safetensors filter=lfs\n"})

    def commit(self, title, files):
        before = self.commits[-1].files if self.commits else {}
        name = hashlib.sha1(f"{len(self.commits)} {title}".encode()).hexdigest()
        self.commits.append(SimpleNamespace(id=name, title=title, files=before | files))
        return name

    def titles(self):
        return [one.title.partition(":")[0] for one in self.commits[1:]]

    def at(self, tag):
        return next(one for one in self.commits if one.id == self.tags[tag])


class Hub:
    """`before(route)` can answer in place of the Hub, and `after(route)` in place of its reply."""

    def __init__(self):
        self.repos, self.blobs, self.url = {}, {}, None
        self.before = self.after = lambda route: None

    def respond(self, request, body):
        path = unquote(urlsplit(request.path).path)
        match = re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/([\w-]+)(?:/(.+))?)?", path)
        name, route, rest = match.groups() if match else (None, path, None)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if early := self.before(route):
            return early
        if route and route.startswith("/blobs/"):  # a signed address, which takes no token
            self.blobs[hashlib.sha256(body).hexdigest()] = body
            return reply(200, {})
        if token not in (TOKEN, READ_TOKEN):
            return reply(
                401, {"error": f"Invalid token {token}"}, X_Error_Message="Invalid credentials in Authorization header"
            )
        if token == READ_TOKEN and (request.command == "POST" or rest == "write"):
            return reply(403, {"error": "You need a write token"})
        if match and name not in self.repos:
            return reply(404, {"error": "Repository not found"}, X_Error_Code="RepoNotFound")
        result = self._repository(name, route, rest, body) if match else self._general(path, body)
        return self.after(route) or result

    def _general(self, path, body):
        if path == "/api/repos/create":
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            exists = name in self.repos
            self.repos.setdefault(name, Repository(asked.get("visibility") == "private" or asked.get("private", False)))
            return reply(409 if exists else 200, {"url": f"{self.url}/{name}"})
        if path == "/api/validate-yaml":
            base = yaml.safe_load(json.loads(body)["content"].split("---\n")[1]).get("base_model", "a/b")
            errors = [] if re.fullmatch(r"[\w.-]+(/[\w.-]+)?", base) else [{"message": "base_model is not valid"}]
            return reply(400 if errors else 200, {"errors": errors, "warnings": []})
        if path.endswith(".git/info/lfs/objects/batch"):
            upload = {"actions": {"upload": {"href": f"{self.url}/blobs/new"}}}
            objects = [one | ({} if one["oid"] in self.blobs else upload) for one in json.loads(body)["objects"]]
            return reply(200, {"transfer": "basic", "objects": objects})
        return reply(404, {"error": f"no route {path}"})

    def _repository(self, name, route, rest, body):
        repo = self.repos[name]
        head = repo.commits[-1]
        if route in (None, "auth-check"):
            siblings = [{"rfilename": path} for path in head.files]
            return reply(200, {"id": name, "private": repo.private, "sha": head.id, "siblings": siblings})
        if route == "commits":
            fixed = {"authors": [], "date": "2026-01-01T00:00:00.000Z", "message": ""}
            return reply(200, [fixed | {"id": one.id, "title": one.title} for one in reversed(repo.commits)])
        if route == "refs":
            tags = [{"name": tag, "ref": f"refs/tags/{tag}", "targetCommit": at} for tag, at in repo.tags.items()]
            return reply(200, {"branches": [], "converts": [], "tags": tags})
        if route == "tag":
            if (tag := json.loads(body)["tag"]) in repo.tags:
                return reply(409, {"error": "Tag reference exists already"})
            repo.tags[tag] = next(one.id for one in repo.commits if one.id == rest)
            return reply(200, {})
        if route == "preupload":
            paths = [one["path"] for one in json.loads(body)["files"]]
            modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
            files = [{"path": path, "uploadMode": mode, "shouldIgnore": False} for path, mode in modes.items()]
            return reply(200, {"files": files})
        assert (route, rest) == ("commit", "main")
        header, *lines = (json.loads(line)["value"] for line in body.splitlines())
        if header.get("parentCommit", head.id) != head.id:
            return reply(412, {"error": "A commit has happened since. Please refresh and try again."})
        files = {
            one["path"]: self.blobs[one["oid"]] if "oid" in one else base64.b64decode(one["content"]) for one in lines
        }
        made = repo.commit(header["summary"], files)
        return reply(200, {"commitOid": made, "commitUrl": f"{self.url}/{name}/commit/{made}"})


@pytest.fixture(name="hub")
def hub_fixture(monkeypatch):
    """The stand-in, with this process's client pointed at it. Weights go by LFS: it does not speak Xet."""
    hub = Hub()
    with serving(hub.respond) as hub.url:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(outages, "BRIEF_PATIENCE", 1)
        monkeypatch.setattr(outages, "SHORTEST_PAUSE", 0.01)
        monkeypatch.setattr(outages, "LONGEST_PAUSE", 0.01)
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        yield hub
