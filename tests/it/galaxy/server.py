"""A Galaxy server on loopback, which the real ansible-galaxy accepts too.

It serves STORE/collections/NAME/VERSION and STORE/roles/NAME/VERSION, each a folder of files, and packs them
on request. A collection's `info.json` may give `dependencies`, `requires_ansible` and a false `sha256`.
It prints its URL, adds each request to STORE/log, and ends when its standard input closes.
"""

import argparse
import gzip
import hashlib
import io
import json
import os
import re
import ssl
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PAGE = 2

parser = argparse.ArgumentParser()
parser.add_argument("store", type=Path)
parser.add_argument("--authorization", help="the header that every request needs")
parser.add_argument("--downloads", default="", help="the server that archives are linked to")
parser.add_argument("--redirect", help="the server that requests for archives are sent on to")
parser.add_argument("--certificate", help="a PEM file with a certificate and its key")
parser.add_argument("--busy", type=int, default=0, help="how many requests to turn away first")
options = parser.parse_args()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def pack(folder, prefix, extra):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in extra.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        for path in sorted(folder.rglob("*")):
            archive.add(path, prefix + str(path.relative_to(folder)), recursive=False)
    return gzip.compress(data.getvalue(), mtime=0)


def info(name, version):
    path = options.store / "collections" / name / version / "info.json"
    given = json.loads(path.read_text()) if path.exists() else {}
    return {"dependencies": {}, "requires_ansible": ">=2.9", **given}


def artifact(name, version):
    folder = options.store / "collections" / name / version
    files = [{"name": ".", "ftype": "dir", "chksum_sha256": None}]
    for path in sorted(folder.rglob("*")):
        if path.name != "info.json":
            checksum = sha256(path.read_bytes()) if path.is_file() else None
            kind = "file" if checksum else "dir"
            files.append({"name": str(path.relative_to(folder)), "ftype": kind, "chksum_sha256": checksum})
    namespace, short = name.split(".")
    about = {"namespace": namespace, "name": short, "version": version}
    about["dependencies"] = info(name, version)["dependencies"]
    manifest = {"collection_info": about, "file_manifest_file": {"name": "FILES.json"}, "format": 1}
    listing = {"files": files, "format": 1}
    extra = {"MANIFEST.json": manifest, "FILES.json": listing}
    return pack(folder, "", {file: json.dumps(content).encode() for file, content in extra.items()})


def versions(kind, name):
    return sorted(os.listdir(options.store / kind / name))


def page(items, path, query):
    start = int(query.get("offset", ["0"])[0])
    more = f"{path}?offset={start + PAGE}" if start + PAGE < len(items) else None
    return items[start : start + PAGE], more


def answer(path, query):
    # Ansible leaves the last slash off some paths.
    path = path if path.endswith(".gz") else path.rstrip("/") + "/"
    if path == "/api/":
        return {"available_versions": {"v1": "v1/", "v3": "v3/"}}
    if path == "/api/v1/roles/":
        name = f"{query['owner__username'][0]}.{query['name'][0]}"
        return {"results": [{"id": name}] if (options.store / "roles" / name).exists() else []}
    if found := re.fullmatch(r"/api/v1/roles/([^/]+)/versions/", path):
        link = f"{options.downloads or address}/files/roles/{found[1]}"
        releases = [{"name": it, "download_url": f"{link}/{it}.tar.gz"} for it in versions("roles", found[1])]
        results, more = page(releases, path, query)
        return {"results": results, "next_link": more}
    if found := re.fullmatch(r"/files/roles/([^/]+)/([^/]+)\.tar\.gz", path):
        return pack(options.store / "roles" / found[1] / found[2], f"repository-{found[2]}/", {})
    if found := re.fullmatch(r"/files/([^/]+)/([^/]+)\.tar\.gz", path):
        return artifact(found[1], found[2])
    found = re.fullmatch(r"/api/v3/collections/(\w+)/(\w+)/(versions/)?(?:([^/]+)/)?", path)
    if not found:
        raise FileNotFoundError(path)
    name, version = f"{found[1]}.{found[2]}", found[4]
    listed = [{"version": it, **info(name, it)} for it in versions("collections", name)]
    if not found[3]:
        return {"created_at": "0", "updated_at": str(len(listed))}
    if not version:
        data, more = page(listed, path, query)
        return {"data": data, "links": {"next": more}}
    return {
        "href": path,
        "namespace": {"name": found[1]},
        "collection": {"name": found[2]},
        "version": version,
        "download_url": f"{options.downloads}/files/{name}/{version}.tar.gz",
        "artifact": {"sha256": info(name, version).get("sha256") or sha256(artifact(name, version))},
        "metadata": {"dependencies": info(name, version)["dependencies"]},
    }


class Handler(BaseHTTPRequestHandler):
    def log_request(self, *_):
        with open(options.store / "log", "a") as log:
            log.write(f"{self.command} {self.path} {self.headers['Authorization']}\n")

    def reply(self, status, body, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.reply(200, {"access_token": "for-" + form["refresh_token"][0], "expires_in": 900})

    def do_GET(self):
        url = urlsplit(self.path)
        if options.busy:
            options.busy -= 1
            self.reply(429, {}, **{"Retry-After": 0})
        elif options.authorization not in (None, self.headers["Authorization"]):
            self.reply(401, {"detail": f"{self.headers['Authorization']} is not valid"})
        elif options.redirect and url.path.startswith("/files/"):
            self.reply(302, {}, Location=options.redirect + self.path)
        elif options.authorization and url.path.startswith("/api/v3/"):
            # The public server has moved these too, and a token has to follow them.
            self.reply(302, {}, Location=self.path.replace("/api/v3/", "/api/moved/"))
        else:
            self.serve(url)

    def serve(self, url):
        try:
            self.reply(200, answer(url.path.replace("/api/moved/", "/api/v3/"), parse_qs(url.query)))
        except FileNotFoundError:
            self.reply(404, {})


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if options.certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(options.certificate)
    server.socket = context.wrap_socket(server.socket, server_side=True)
address = f"{'https' if options.certificate else 'http'}://127.0.0.1:{server.server_port}"
print(address, flush=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
sys.stdin.read()
