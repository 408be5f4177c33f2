"""Who is let in, what is too much, and how the server behaves when it is busy or told to stop."""

import io
import os
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest
from PIL import Image

from salient_sdk.errors import SalientError
from salient_sdk.server.settings import Access

pytest.importorskip("uvicorn")

from salient_sdk.server.listening import bind

TEXT = b"no image"
"""Who gets 422 for it was let in."""


def test_the_key_guards_every_route_that_takes_an_image(serve):
    client = serve("secret")
    schema = client("/openapi.json").json
    for path in filter(lambda path: path != "/healthz", schema["paths"]):
        assert schema["paths"][path]["post"]["security"]
        for given in ("", "Bearer", "Bearer secre", "Basic secret", "Bearer sécret"):
            response = client(path, TEXT, {"Authorization": given})
            assert (response.status, response.getheader("WWW-Authenticate")) == (401, "Bearer")
        assert client(path, TEXT, {"Authorization": "Bearer secret", "Host": "api.example"}).status == 422
    assert (client("/healthz").json["status"], client("/").status) == ("ok", 200)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 422),
        ({"Host": "[::1]:1"}, 422),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 422),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
    ],
)
def test_other_sites_are_turned_away(client, headers, status):
    response = client("/v1/analyze", TEXT, headers)
    assert (response.status, response.getheader("Access-Control-Allow-Origin")) == (status, None)


def test_no_key_serves_any_name_but_no_other_origin(serve):
    client = serve(everyone=True)
    assert client("/v1/analyze", TEXT, {"Host": "api.example"}).status == 422
    assert client("/v1/analyze", TEXT, {"Origin": "https://other.example"}).status == 403


def test_an_open_address_needs_a_key_and_a_taken_port_is_named(client):
    with pytest.raises(SalientError, match="SALIENT_API_KEY"):
        bind("0.0.0.0", 0, Access())
    with pytest.raises(SalientError, match="another --host or --port"):
        bind("127.0.0.1", client.port, Access())


def test_a_body_past_the_limit_is_refused_however_it_is_sent(serve):
    client = serve(body=1000)
    assert client.finish(client.begin(10**12)).status == 413
    assert client("/v1/analyze", iter([bytes(600)] * 2)).status == 413
    assert client("/v1/analyze", bytes(1000)).status == 422
    # urllib sends everything before it reads, and asks for the connection to be closed.
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"{client.url}/v1/analyze", bytes(30 << 20)
        )


def test_too_many_pixels_are_refused_from_the_header(client, model, monkeypatch):
    monkeypatch.setattr(model, "max_pixels", 10**6)
    file = io.BytesIO()
    Image.new("1", (2000, 2000)).save(file, "PNG")
    response = client("/v1/analyze", file.getvalue()[:100])
    assert (response.status, "1,000,000" in response.json["error"]) == (413, True)


def test_past_the_queue_comes_503_while_health_still_answers(serve, model, jpeg, monkeypatch):
    scene, go = model.analyze(jpeg), threading.Event()
    monkeypatch.setattr(model, "scene", lambda *_: go.wait(60) and scene)
    client = serve(queue=2)
    with ThreadPoolExecutor(8) as pool:
        answers = as_completed([pool.submit(client, "/v1/analyze", jpeg) for _ in range(8)])
        refused = [next(answers).result() for _ in range(5)]
        health = client("/healthz")
        go.set()
        assert [answer.result().json for answer in answers] == [scene.to_dict()] * 3
    assert {(response.status, response.getheader("Retry-After")) for response in refused} == {(503, "1")}
    assert (health.status, client("/v1/analyze", jpeg).status) == (200, 200)


def test_slow_uploads_hold_nobody_up_even_when_they_fill_the_memory_for_uploads(serve):
    client = serve(body=1000, queue=0)
    slow = [client.begin(1000, bytes(999)) for _ in range(8)]
    client("/healthz")
    assert client("/v1/analyze", bytes(500)).status == 422
    statuses = []
    for connection in slow:
        connection.send(b"\0")
        statuses.append(client.finish(connection).status)
    assert sorted(statuses) == [422] * 7 + [503]


def test_an_upload_that_stalls_is_ended(serve):
    client = serve(silence=0.05)
    assert client.finish(client.begin(1000, b"a")).status == 408


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_sigterm_finishes_what_is_under_way(model, jpeg, client_of):
    command = [sys.executable, "-m", "salient_sdk.cli", "serve", "--port=0", "--device=cpu", "--threads=1"]
    environment = {**os.environ, "SALIENT_API_KEY": ""}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            address, _, port = server.stderr.readline().rpartition(":")
            assert address == "Serving on http://127.0.0.1"
            client = client_of(int(port))
            upload = client.begin(len(jpeg), jpeg[:100])
            idle = client.connect()
            idle.request("GET", "/healthz")
            idle.getresponse().read()
            server.send_signal(signal.SIGTERM)
            assert idle.sock.recv(1) == b""  # It has begun to shut down.
            upload.send(jpeg[100:])
            assert client.finish(upload).json["objects"][0]["label"] == "person"
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()
