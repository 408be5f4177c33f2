"""`salient bench`: how fast the models are on this machine."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from salient_sdk.cli.options import BundleOption, ThreadsOption
from salient_sdk.cli.terminal import print_table

COLUMNS = (
    "preset",
    "device",
    "precision",
    "threads",
    "p50",
    "p95",
    "p99",
    "images/s",
    "cold start",
    "peak MB",
)


def bench(
    image: Annotated[
        Path | None,
        typer.Argument(help="Timed at its own size. Default: a 640x480 photo."),
    ] = None,
    presets: Annotated[
        list[str] | None, typer.Option("--preset", metavar="NAME", help="May be repeated. Default: all.")
    ] = None,
    devices: Annotated[
        list[str] | None,
        typer.Option("--device", metavar="NAME", help="May be repeated. Default: cpu and auto."),
    ] = None,
    runs: Annotated[int, typer.Option(min=1, metavar="N", help="Timed calls for each row.")] = 50,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Measure latency, throughput, cold start and memory."""
    from salient_sdk.bench import benchmark, machine, photo
    from salient_sdk.images import load_image

    pixels = photo() if image is None else load_image(image).pixels
    height, width = pixels.shape[:2]
    results = list(benchmark(pixels, presets, devices, bundle=bundle, threads=threads, runs=runs))
    about = machine()
    if as_json:
        rows = [asdict(result) for result in results]
        print(json.dumps({"machine": about, "image": [width, height], "runs": runs, "results": rows}))
        return

    print(f"{about['processor']}, {about['cores']} cores, {about['system']}")
    print(", ".join(f"{name} {version}" for name, version in about["versions"].items()))
    print(f"\nMilliseconds from a {width}x{height} array to every mask and map, over {runs} calls")
    print_table(
        COLUMNS,
        (
            (
                *(row.preset, row.device, row.precision, row.threads),
                *(f"{value:.1f}" for value in (row.p50, row.p95, row.p99, row.images_per_second)),
                *(round(value) if value else "-" for value in (row.cold_start, row.peak_memory_mb)),
            )
            for row in results
        ),
    )
    print("\nMedian milliseconds in each stage")
    print_table(
        ("preset", "device", *results[0].stages),
        ((row.preset, row.device, *(f"{value:.1f}" for value in row.stages.values())) for row in results),
    )
