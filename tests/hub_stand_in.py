"""Just enough of the Hugging Face Hub, on loopback, to push a model and fetch it again."""

import base64
import hashlib
import json
import os
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "a" * 40


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "HF_ENDPOINT": self.address,
            "HF_TOKEN": "dummy",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HOME": os.path.abspath("home"),
        }
        self.private, self.files = {}, {}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def reply(self, content, status=200):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {
            "Content-Length": len(body),
            "ETag": f'"{hashlib.sha1(body).hexdigest()}"',
            "X-Repo-Commit": COMMIT,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        hub, path, body = self.server, urlsplit(self.path).path, self.rfile.read(int(self.headers["Content-Length"]))
        if path == "/api/repos/create":
            request = json.loads(body)
            name = f"{request.get('organization') or 'user'}/{request['name']}"
            hub.private.setdefault(name, request.get("private") or request.get("visibility") == "private")
            self.reply({"url": f"{hub.address}/{name}"})
        elif path.endswith("/preupload/main"):
            self.reply(
                {
                    "files": [
                        {"path": file["path"], "uploadMode": "regular", "shouldIgnore": False}
                        for file in json.loads(body)["files"]
                    ]
                }
            )
        elif commit := re.fullmatch("/api/models/(.+)/commit/main", path):
            values = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            hub.files.setdefault(commit[1], {}).update(
                {value["path"]: base64.b64decode(value["content"]) for value in values}
            )
            self.reply({"commitUrl": f"{hub.address}/{commit[1]}/commit/{COMMIT}", "commitOid": COMMIT})
        else:
            self.reply({})

    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        name, rest = re.fullmatch(r"(?:/api/models)?/([^/]+/[^/]+)(.*)", path).groups()
        files = hub.files.get(name, {})
        if name not in hub.private:
            self.reply({"error": "Repository not found"}, 404)
        elif rest.startswith("/resolve/"):
            self.reply(files[rest.split("/", 3)[3]])
        elif rest.startswith("/tree/"):
            self.reply(
                [
                    {"type": "file", "path": file, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                    for file, data in files.items()
                ]
            )
        else:
            self.reply(
                {
                    "id": name,
                    "sha": COMMIT,
                    "private": hub.private[name],
                    "siblings": [{"rfilename": file} for file in files],
                }
            )

    do_HEAD = do_GET
