"""Real servers on free loopback ports, in this process and on the session's model."""

import http.client
import json
import threading
from contextlib import ExitStack, closing

import pytest

from salient_sdk.batch import Pipeline
from salient_sdk.server.settings import Access, Limits


class Client:
    def __init__(self, port):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)

    def begin(self, length, sent=b"", path="/v1/analyze"):
        """An upload that has sent only a part of its body."""
        connection = self.connect()
        connection.request("POST", path, sent, {"Content-Length": str(length)})
        return connection

    def finish(self, connection):
        with closing(connection):
            response = connection.getresponse()
            response.body = response.read()
        if response.getheader("Content-Type") == "application/json":
            response.json = json.loads(response.body)
        return response

    def __call__(self, path, body=None, headers=()):
        connection = self.connect()
        connection.request("GET" if body is None else "POST", path, body, dict(headers))
        return self.finish(connection)


@pytest.fixture
def client_of():
    return Client


@pytest.fixture(scope="module")
def serve(model):
    uvicorn = pytest.importorskip("uvicorn")
    from salient_sdk.server.app import create_app
    from salient_sdk.server.listening import bind

    def start(key=None, everyone=False, **limits):
        access = Access(key, everyone)
        listener = stack.enter_context(bind("127.0.0.1", 0, access))
        listener.listen()
        app = create_app(stack.enter_context(closing(Pipeline(model, 1))), Limits(**limits), access)
        server = uvicorn.Server(uvicorn.Config(app, ws="none", lifespan="off", log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        client = Client(listener.getsockname()[1])
        thread.start()
        servers.append(server)
        stack.callback(thread.join)
        return client

    servers = []
    with ExitStack() as stack:
        yield start
        for server in servers:
            server.should_exit = True


@pytest.fixture(scope="module")
def client(serve):
    return serve()


@pytest.fixture(scope="session")
def jpeg(photo):
    return photo.read_bytes()
