"""What the benchmark scripts share: the photo, fair timing, and the report."""

from __future__ import annotations

import argparse
import json
import statistics
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from salient_engines.cores import usable_cores
from salient_sdk import bench
from salient_sdk.files import atomic_write

Name = TypeVar("Name", bound=Hashable)

HERE = Path(__file__).parent
PHOTO = HERE.parent / "examples/images/astronaut.jpg"
MIXED_SIZES = ((640, 480), (480, 640), (556, 556), (740, 416), (416, 740), (680, 452), (960, 320), (500, 616))
"""Other shapes of the same area, so that what is measured is the change of shape."""

SETTLE = 0.1
"""Seconds for the last contestant's threads to stop spinning."""


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--out", type=Path, default=HERE / "results", help="folder for the report")
    return parser


def photo(width: int = 640, height: int = 480) -> NDArray[np.uint8]:
    return bench.photo(width, height, PHOTO)


def interleave(
    calls: Mapping[Name, Callable[[], object]], rounds: int, turn: float = 0.4
) -> dict[Name, float]:
    """The median milliseconds of each call.

    They take turns of at least one call and `turn` seconds, so that a machine whose speed drifts treats
    all alike. A first round warms them up and does not count.
    """
    times: dict[Name, list[float]] = {name: [] for name in calls}
    for call in calls.values():
        call()
    for _ in range(rounds):
        for name, call in calls.items():
            time.sleep(SETTLE)
            end = time.perf_counter() + turn
            times[name].append(bench.milliseconds(call))
            while time.perf_counter() < end:
                times[name].append(bench.milliseconds(call))
    return {name: statistics.median(values) for name, values in times.items()}


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def write_report(stem: Path, threads: int, figures: Mapping[str, Any], text: str, **versions: str) -> None:
    """Prints `text`, and saves it and the figures, each with the hardware and versions."""
    machine = bench.machine()
    machine["versions"].update(versions)
    libraries = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    text += f"\n{machine['processor']}, {threads} threads; {libraries}.\n"
    data = json.dumps({"machine": machine, "threads": threads, **figures}, indent=1)
    for suffix, content in ((".md", text), (".json", f"{data}\n")):
        with atomic_write(stem.with_suffix(suffix)) as target:
            target.write_text(content)
    print(text)
