"""Runs the server that IDMINT_BINARY names, on a store of its own."""

import json
import os
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection

ADMIN_TOKEN = "the-admin-token-of-the-python-tests"


class RealNode:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def admin(self, method, path, **body):
        status, answer = send(self.port, method, path, json.dumps(body), {"Authorization": f"Bearer {ADMIN_TOKEN}"})
        assert status < 300, answer

    def add_biz(self, code, **fields):
        self.admin("POST", "/admin/biz", biz_code=code, **fields)


def send(port, method, path, body=None, headers=None):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_serving(process, port, path):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if send(port, "GET", path)[0] == 200:
                return
        except OSError:
            pass
        time.sleep(0.02)
    raise RuntimeError(f"{process.args} did not begin to serve")


@contextmanager
def running_node():
    binary = os.environ.get("IDMINT_BINARY")
    if not binary:
        raise RuntimeError("set IDMINT_BINARY to the binary that go build made")
    port = free_port()
    with tempfile.TemporaryDirectory() as directory:
        env = {name: value for name, value in os.environ.items() if not name.startswith("IDMINT_")}
        env.update(IDMINT_ADMIN_TOKEN=ADMIN_TOKEN, IDMINT_LISTEN=f"127.0.0.1:{port}", IDMINT_DATA_DIR=directory)
        with subprocess.Popen([binary], env=env, stdout=subprocess.DEVNULL) as process:
            try:
                wait_until_serving(process, port, "/readyz")
                yield RealNode(port)
            finally:
                process.kill()
