"""A web server on loopback that stands in for FIA's DataMart."""

import io
import re
import threading
import zipfile
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .support import DATA

PAGE = b"<!DOCTYPE html><html><body>Down for maintenance</body></html>"


def zipped(members, year=2020):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, (year, 1, 1, 0, 0, 0)), content, 8, 1)
    return file.getvalue()


class StandIn(ThreadingHTTPServer):
    """`faults[name]` lists what the next requests for that file meet."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/datamart"
        self.files, self.faults, self.requests = {}, defaultdict(list), []
        self.resumes, self.sent = True, Counter()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def release(self, state_zip, year=2020):
        state = state_zip.name[:2]
        with zipfile.ZipFile(state_zip) as archive:
            names = [name.removesuffix(".csv") for name in archive.namelist()]
            names = [
                name for name in names if re.fullmatch(f"{state}_(PLOT.*|COND|TREE|POP_.*)", name)
            ]
            files = {n: {f"{n}.csv": archive.read(f"{n}.csv")} for n in names}
        files["FIADB_REFERENCE"] = {p.name: p.read_bytes() for p in (DATA / "fia").glob("REF_*")}
        self.files |= {f"{name}.zip": zipped(members, year) for name, members in files.items()}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/datamart/CSV/")
        self.server.requests.append(name)
        fault = self.server.faults[name].pop(0) if self.server.faults[name] else None
        if isinstance(fault, int) or name not in self.server.files:
            self.send_error(fault or 404)
            return
        body = fault if isinstance(fault, bytes) else self.server.files[name]
        first = int(re.sub(r"\D", "", self.headers.get("Range", "0"))) * self.server.resumes
        body = body[first:]
        self.send_response(206 if first else 200)
        if fault != "cut, with no length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        body = body[: len(body) // 2] if isinstance(fault, str) else body
        self.server.sent[name] += len(body)
        self.wfile.write(body)

    def log_message(self, *_):
        pass
