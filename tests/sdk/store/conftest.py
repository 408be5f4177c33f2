"""A bundle of one tiny graph, `y = x @ (2 * trunk).T + head`, and a hub on loopback that serves its trunk."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
from safetensors.numpy import save, save_file

from salient_sdk.store.cache import checksum
from salient_sdk.store.hub import HubFile
from salient_sdk.store.manifest import Manifest, PresetEntry

TRUNK = save({"weight": np.array([[1, 2], [3, 4]], np.float32)})
FILE = HubFile("test/trunk", "0" * 40, hashlib.sha256(TRUNK).hexdigest())

GRAPH = """
<ir_version: 9, opset_import: ["": 18]>
tiny (float[1, 2] x, float[2, 2] weight, float[2] bias) => (float[1, 2] y) <float two = {2}> {
    doubled = Mul(weight, two)
    turned = Transpose(doubled)
    product = MatMul(x, turned)
    y = Add(product, bias)
}
"""


def weightless(names):
    model = onnx.parser.parse_model(GRAPH)
    for value in model.graph.input:
        value.name = names.get(value.name, value.name)
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    return model


@pytest.fixture
def bundle(tmp_path):
    folder = tmp_path / "bundle" / "tiny"
    folder.mkdir(parents=True)
    network = weightless({"weight": "network.trunk.weight", "bias": "network.bias"})
    onnx.save(network, folder / "network.onnx")
    onnx.save(network, folder / "network-int8.onnx")
    onnx.save(weightless({"weight": "ranker.weight", "bias": "network.bias"}), folder / "ranker.onnx")
    heads = {"network.bias": np.array([10, 20], np.float16), "ranker.weight": np.eye(2, dtype=np.float16)}
    save_file(heads, folder / "heads.safetensors")
    files = {path.name: checksum(path) for path in folder.iterdir()}
    entry = PresetEntry(4096, ["y"], files, {"network.trunk.": FILE}, labels=["cup"])
    (folder.parent / "manifest.json").write_text(Manifest("tiny", {"tiny": entry}).to_json())
    return folder.parent


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty cache folder."""
    monkeypatch.setenv("SALIENT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def trunk(home):
    """The trunk's file, already in the cache."""
    path = home / FILE.local_name
    path.parent.mkdir(parents=True)
    path.write_bytes(TRUNK)
    return path


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if self.path.endswith(FILE.filename) and self.server.refusals:
            self.send_error(self.server.refusals.pop())
            return
        self.send_response(200)
        self.send_header("X-Repo-Commit", FILE.revision)
        self.send_header("ETag", f'"{FILE.sha256}"')
        self.send_header("Content-Length", str(len(self.server.content)))
        self.end_headers()

    def do_GET(self):
        self.server.downloads += self.path.endswith(FILE.filename)
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, home, monkeypatch):
    """The hub that subprocesses see; its client reads these variables when it is imported."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.content, server.downloads, server.refusals = TRUNK, 0, []
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name in [name for name in os.environ if name.startswith("HF_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub-client"))
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def salient():
    """Runs the command line in a new process."""

    def run(*arguments):
        command = [sys.executable, "-c", "from salient_sdk.cli import main; main()", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)

    return run
