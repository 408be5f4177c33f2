"""`salient engine`: TensorRT engines, built ahead of time."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from salient_sdk.cli.options import STREAM, BundleOption, PresetOption
from salient_sdk.cli.terminal import printable
from salient_sdk.errors import DeviceError

app = typer.Typer(no_args_is_help=True, help="Build TensorRT engines ahead of time.")


@app.command()
def build(
    preset: PresetOption = None,
    bundle: BundleOption = None,
    device: Annotated[
        str, typer.Option(metavar="NAME", help="tensorrt, or tensorrt:N for GPU N.")
    ] = "tensorrt",
    precision: Annotated[str, typer.Option(metavar="NAME", help="fp16 or fp32.")] = "fp16",
    plugin: Annotated[
        bool,
        typer.Option(
            help="Without the RoIAlign plugin, the engine also runs in trtexec, DeepStream and C++."
        ),
    ] = True,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="FILE", dir_okay=False, help="Also copy it here; - is standard output."
        ),
    ] = None,
) -> None:
    """Build an engine for this GPU, check it against the CPU, cache it and print its path."""
    from salient_sdk.devices import choice, tensorrt
    from salient_sdk.files import atomic_write
    from salient_sdk.store import open_bundle

    kind, index = choice.parse_device(device)
    if kind != "tensorrt":
        raise DeviceError(f"Only TensorRT has engines to build. Use tensorrt or tensorrt:N, not {device!r}.")
    chosen = open_bundle(bundle).preset(preset)
    with choice.engine_errors(device):
        _, path = tensorrt.build(chosen, index, choice.gpu_precision(precision), plugin=plugin)
    if out == STREAM:
        sys.stdout.buffer.write(path.read_bytes())
        return
    if out is not None:
        with atomic_write(out) as draft:
            shutil.copyfile(path, draft)
    print(printable(out or path))
