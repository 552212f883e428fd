"""A small stand-in for a node, whose answers a test can spoil."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class FakeNode(ThreadingHTTPServer):
    def __init__(self, store="ours", issued=0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.store = store
        self.issued = issued
        self.epoch = "1"
        self.extra = {}  # further fields of an answer
        self.refuse = lambda count: None  # or the status and headers of an error
        self.requests = []  # the method and the query of each
        self.open = threading.Event()  # answers wait for it
        self.open.set()
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def counts(self):
        return [int(query["count"]) for method, query in self.requests if method == "GET"]

    def handle_error(self, request, client_address):
        """A client may hang up at any time."""

    def answer(self, method, query):
        self.requests.append((method, query))
        count = int(query.get("count", 1))
        refusal = self.refuse(count)
        if refusal:
            return *refusal, {}
        first = self.issued + 1
        if method == "GET":
            self.issued += count
        ranges = [{"first": str(first), "last": str(self.issued), "stride": 1}]
        return 200, {"Idmint-Epoch": self.epoch}, {"ranges": ranges, "ids": [str(first)], **self.extra}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        node = self.server
        node.open.wait()
        with node.lock:
            status, headers, fields = node.answer(self.command, dict(parse_qsl(urlsplit(self.path).query)))
        body = json.dumps(fields).encode()
        self.send_response(status)
        for name, value in {"Idmint-Store": node.store, "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
