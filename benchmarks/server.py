"""Measures `salient serve` over loopback: its throughput, its answers to a crowd, and its memory.

The clients run on the same cores as the server. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import http.client
import os
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psutil
from measuring import MIXED_SIZES, arguments, interleave, markdown, photo, write_report
from PIL import Image

from salient_sdk.bench import SALIENT, milliseconds
from salient_sdk.model import Model
from salient_sdk.products.documents import json_line
from salient_sdk.products.pictures import encode
from salient_sdk.server.settings import KEY_VARIABLE

CLIENTS, CROWD = 8, 64


@dataclass(frozen=True)
class Server:
    """A running server, some JPEGs, and the right answer to each."""

    process: psutil.Process
    port: int
    jpegs: Sequence[bytes]
    answers: Sequence[bytes]

    def connect(self) -> closing[http.client.HTTPConnection]:
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120))

    def ask(self, requests: int, clients: int) -> Counter[str]:
        """Shares the requests among clients that start together, and counts each kind of answer."""
        start = threading.Barrier(clients)

        def client(first: int) -> Counter[str]:
            with self.connect() as connection:
                start.wait()
                return Counter(self._one(connection, index) for index in range(first, requests, clients))

        with ThreadPoolExecutor(clients) as pool:
            return sum(pool.map(client, range(clients)), Counter())

    def health(self) -> None:
        with self.connect() as connection:
            connection.request("GET", "/healthz")
            connection.getresponse().read()

    def _one(self, connection: http.client.HTTPConnection, index: int) -> str:
        index %= len(self.jpegs)
        connection.request("POST", "/v1/analyze", self.jpegs[index])
        response = connection.getresponse()
        if (response.read(), response.status) == (self.answers[index], 200):
            return "right"
        return "busy" if response.status == 503 and response.getheader("Retry-After") else "wrong"


@contextmanager
def serving(model: Model, threads: int) -> Iterator[Server]:
    jpegs = [encode(Image.fromarray(photo(*size)), ".jpg") for size in MIXED_SIZES]
    answers = [json_line(model.analyze(jpeg).to_dict()).encode() for jpeg in jpegs]
    command = [
        *SALIENT,
        "serve",
        "--port=0",
        f"--preset={model.preset}",
        "--device=cpu",
        f"--threads={threads}",
    ]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env={**os.environ, KEY_VARIABLE: ""}
    ) as child:
        try:
            assert child.stderr is not None
            port = int(child.stderr.readline().rpartition(":")[2])
            yield Server(psutil.Process(child.pid), port, jpegs, answers)
        finally:
            child.terminate()


def throughput(
    server: Server, model: Model, images: int, rounds: int, seen: Counter[str]
) -> dict[str, float]:
    """Images a second. Scenes are lazy, so `analyze_many` alone works out no mask, and the server does."""
    batch = [server.jpegs[index % len(server.jpegs)] for index in range(images)]
    calls = {
        "server": lambda: seen.update(server.ask(images, CLIENTS)),
        "analyze_many": lambda: sum(1 for _ in model.analyze_many(batch)),
        "analyze_many_json": lambda: [json_line(scene.to_dict()) for scene in model.analyze_many(batch)],
    }
    return {name: 1000 * images / ms for name, ms in interleave(calls, rounds, turn=0).items()}


def crowd(server: Server, requests: int) -> tuple[Counter[str], list[float]]:
    """The answers to many clients at once, and the milliseconds of each health check meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        load, checks = pool.submit(server.ask, requests, CROWD), []
        while not (checks and load.done()):
            checks.append(milliseconds(server.health))
            time.sleep(0.1)
        return load.result(), checks


def memory(server: Server, requests: int, seen: Counter[str]) -> list[float]:
    """Resident megabytes after each fortieth of the requests."""
    readings = []
    for _ in range(40):
        seen.update(server.ask(max(requests // 40, 1), CLIENTS))
        readings.append(server.process.memory_info().rss / 1e6)
    return readings


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--images", type=int, default=64, help="in each turn of the throughput")
    parser.add_argument("--requests", type=int, default=2000, help="over which memory is watched")
    args = parser.parse_args()

    model, seen = Model(args.preset, "cpu", args.threads), Counter[str]()
    with serving(model, args.threads) as server:
        rates = throughput(server, model, args.images, args.rounds, seen)
        readings = memory(server, args.requests, seen)
        answers, checks = crowd(server, max(4 * args.images, CROWD))

    before, after = statistics.median(readings[:3]), statistics.median(readings[-3:])
    share, growth = rates["server"] / rates["analyze_many"], after / before - 1
    rows = [
        (
            f"Images a second, {CLIENTS} clients, against `analyze_many`",
            f"{rates['server']:.1f} against {rates['analyze_many']:.1f}: {share:.0%}",
            ">= 85%",
            share >= 0.85 and set(seen) == {"right"},
        ),
        (
            "The same, against `analyze_many` with each scene's JSON",
            f"{rates['analyze_many_json']:.1f}: {rates['server'] / rates['analyze_many_json']:.0%}",
            "",
            None,
        ),
        (
            f"Answers to {CROWD} clients at once",
            f"{answers['right']} right, {answers['busy']} times 503, {answers['wrong']} other",
            "no other",
            not answers["wrong"],
        ),
        (
            "`/healthz` meanwhile, median and worst",
            f"{statistics.median(checks):.0f} and {max(checks):.0f} ms",
            "",
            None,
        ),
        (
            f"Memory over {args.requests} requests",
            f"{before:.0f} to {after:.0f} MB: {growth:+.1%}",
            "< 5%",
            growth < 0.05,
        ),
    ]
    verdicts = {True: "yes", False: "**no**", None: ""}
    text = markdown(
        [f"Preset `{model.preset}`", "Measured", "Target", "Met"],
        [(*row, verdicts[met]) for *row, met in rows],
    )
    figures = {
        "preset": model.preset,
        "images_per_second": rates,
        "answers": seen,
        "crowd": {"clients": CROWD, "answers": answers, "healthz_ms": [round(ms, 1) for ms in checks]},
        "memory": {"requests": args.requests, "resident_mb": [round(mb, 1) for mb in readings]},
    }
    write_report(args.out / "server", args.threads, figures, text)
    sys.exit(any(met is False for *_, met in rows))


if __name__ == "__main__":
    main()
