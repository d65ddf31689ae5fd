"""A loopback stand-in for MyGene.info and the download host."""

import csv
import json
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

from genesel import catalogue
from genesel.genes import deadline, mygene_client


class Service(ThreadingHTTPServer):
    """`hits` maps a term to its documents; `script` lists how the next requests go wrong."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hits, self.script, self.requests = {}, [], []
        self.closing = threading.Event()

    @property
    def terms(self):
        return [term for request in self.requests for term in request.get("terms", ())]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append({"path": self.path})
        self.server.closing.wait(10)

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        request = {key: values[0] for key, values in form.items()}
        request |= {"path": self.path, "terms": next(csv.reader([request["q"]]))}
        self.server.requests.append(request)
        step = self.server.script.pop(0) if self.server.script else None
        if step == "hang":
            self.server.closing.wait(10)
        elif step == "drip":
            self.send_response(200)
            self.end_headers()
            for _ in range(20):
                self.wfile.write(b" ")
                self.server.closing.wait(0.05)
        elif isinstance(step, int):
            self._reply(step, b'{"success": false, "error": "no"}')
        else:
            hits = [
                {"query": term, **hit}
                for term in request["terms"]
                for hit in self.server.hits.get(term, [{"notfound": True}])
            ]
            self._reply(200, step or json.dumps(hits).encode())

    def _reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def go_online(monkeypatch, folder, port):
    """Lifts GENESEL_OFFLINE, with every address that genesel knows moved to a loopback port."""
    base = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("GENESEL_MYGENE_URL", f"{base}/v3")
    for name, download in catalogue.DOWNLOADS.items():
        monkeypatch.setitem(catalogue.DOWNLOADS, name, replace(download, url=f"{base}/{name}"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GENESEL_CACHE", str(folder / "cache"))
    monkeypatch.setattr(mygene_client, "_failures", {})
    monkeypatch.setattr(mygene_client, "RETRY_WAITS", (0.01, 0.01))
    monkeypatch.setattr(deadline, "_failed_downloads", set())
    monkeypatch.delenv("GENESEL_OFFLINE")


@contextmanager
def serving(monkeypatch, folder):
    with Service() as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        go_online(monkeypatch, folder, service.server_port)
        yield service
        service.closing.set()
        service.shutdown()


@contextmanager
def closed_port():
    """Bound, so that nothing else takes it, but not listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
