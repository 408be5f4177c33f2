"""Measures latency, throughput, cold start and memory on this machine."""

from __future__ import annotations

import multiprocessing
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from salient_engines.cores import usable_cores
from salient_sdk import __version__
from salient_sdk.devices.agreement import SAMPLE
from salient_sdk.errors import ModelError
from salient_sdk.images import ImageSource, load_image
from salient_sdk.model import Model
from salient_sdk.results import Scene
from salient_sdk.store import open_bundle

T = TypeVar("T")

SALIENT = (sys.executable, "-m", "salient_sdk.cli")
"""The `salient` command of this installation."""


@dataclass(frozen=True)
class Measurement:
    """One preset on one device. Times are milliseconds, from the image to every mask and map in hand.

    Attributes:
        stages: The median time of each stage.
        images_per_second: Through `analyze_many`, masks and maps included.
        cold_start: A whole `salient infer` process on one photo, with the model already cached.
        peak_memory_mb: Resident memory of the process that was timed, in 10^6 bytes. None on Windows.
    """

    preset: str
    device: str
    precision: str
    threads: int
    p50: float
    p95: float
    p99: float
    stages: dict[str, float]
    images_per_second: float
    cold_start: float
    peak_memory_mb: float | None


def machine() -> dict[str, Any]:
    """The hardware and versions that a figure belongs to."""
    import cv2
    import onnxruntime

    cpuinfo = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = re.search(r"^model name\s*: (.+)$", cpuinfo, re.MULTILINE)
    return {
        "processor": name[1] if name else platform.processor() or platform.machine(),
        "int8_instructions": sorted(set(re.findall(r"\b(?:\w+_vnni|amx_int8|asimddp|i8mm)\b", cpuinfo))),
        "cores": usable_cores(),
        "system": platform.platform(),
        "versions": {
            "python": platform.python_version(),
            "salient-sdk": __version__,
            "onnxruntime": onnxruntime.__version__,
            "numpy": np.__version__,
            "opencv": cv2.__version__,
            "pillow": Image.__version__,
        },
    }


def photo(width: int = 640, height: int = 480, source: ImageSource = SAMPLE) -> NDArray[np.uint8]:
    """A photo, cropped and scaled to that size, as an RGB array."""
    return np.array(ImageOps.fit(Image.fromarray(load_image(source).pixels), (width, height)))


def expand(scene: Scene) -> list[NDArray[Any]]:
    """Every mask and map that the model has, at full size. Results are lazy, so a timing must ask."""
    arrays: list[NDArray[Any]] = []
    parts: list[Callable[[], list[NDArray[Any]]]] = [
        lambda: [scene.ranking.rank_map, *(obj.mask for obj in scene.ranking)],
        lambda: [scene.segmentation.probability, scene.segmentation.mask],
        lambda: [scene.segmentation.attention],
        lambda: [scene.segmentation.regions],
    ]
    for part in parts:
        with suppress(ModelError):
            arrays += part()
    return arrays


def milliseconds(call: Callable[[], object]) -> float:
    """How long `call` takes on the wall clock."""
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


def run_quietly(*command: str | Path) -> None:
    """Runs a command for its time alone."""
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def benchmark(
    image: NDArray[np.uint8],
    presets: Sequence[str] | None = None,
    devices: Sequence[str] | None = None,
    *,
    bundle: Path | None = None,
    threads: int | None = None,
    runs: int = 50,
) -> Iterator[Measurement]:
    """Measures each preset (default: all) on each device (default: the CPU and what `auto` takes)."""
    for preset in presets or open_bundle(bundle).presets:
        # Filling the cache takes memory and time of its own, so it happens in a process before.
        found = [_in_new_process(_prepare, preset, name, bundle) for name in devices or ("cpu", "auto")]
        for device in dict.fromkeys(found):
            yield _in_new_process(_measure, image, preset, device, bundle, threads, runs)


def _in_new_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _prepare(preset: str, device: str, bundle: Path | None) -> str:
    model = Model(preset, device, bundle=bundle)
    model.warmup()
    return model.device


def _measure(
    image: NDArray[np.uint8], preset: str, device: str, bundle: Path | None, threads: int | None, runs: int
) -> Measurement:
    model = Model(preset, device, threads, bundle)
    for _ in range(3):
        expand(model.analyze(image))
    totals, stages = [], []
    for _ in range(runs):
        start = time.perf_counter()
        scene = model.analyze(image)
        stages.append({**scene.timings, "masks": milliseconds(partial(expand, scene))})
        totals.append(1000 * (time.perf_counter() - start))
    p50, p95, p99 = np.percentile(totals, (50, 95, 99)).tolist()

    start = time.perf_counter()
    for result in model.analyze_many([image] * runs):
        if isinstance(result, Exception):
            raise result
        expand(result)
    rate = runs / (time.perf_counter() - start)

    options = {"--preset": preset, "--device": device, "--bundle": bundle, "--threads": threads}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "photo.jpg")
        Image.fromarray(image).save(file, quality=90)
        flags = [f"{name}={value}" for name, value in options.items() if value]
        if "masks" not in model.bundle.preset(preset).outputs:
            flags.append("--json")  # There are no objects to make a table of.
        starts = [milliseconds(partial(run_quietly, *SALIENT, "infer", file, *flags)) for _ in range(3)]
    return Measurement(
        preset=preset,
        device=model.device,
        precision=model.precision,
        threads=model.threads,
        p50=p50,
        p95=p95,
        p99=p99,
        stages={name: statistics.median(stage[name] for stage in stages) for name in stages[0]},
        images_per_second=rate,
        cold_start=statistics.median(starts),
        peak_memory_mb=_peak_memory_mb(),
    )


def _peak_memory_mb() -> float | None:
    if sys.platform == "win32":
        return None
    import resource

    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )
