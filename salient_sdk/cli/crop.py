"""`salient crop`: thumbnails that keep what people look at."""

import re
from pathlib import Path
from typing import Annotated

import typer

from salient_sdk.cli.options import (
    BundleOption,
    DeviceOption,
    FormatOption,
    PresetOption,
    SourcesArgument,
    TargetOption,
    ThreadsOption,
)


def crop(
    sources: SourcesArgument,
    size: Annotated[str, typer.Option(metavar="WxH", help="Width and height in pixels, such as 400x400.")],
    out: TargetOption = Path("crops"),
    extension: FormatOption = "jpg",
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Crop and scale images, keeping the top-ranked objects in frame."""
    from salient_sdk.cli.saving import PictureRun

    sides = re.fullmatch(r"([1-9][0-9]*)[xX]([1-9][0-9]*)", size)
    if not sides:
        raise typer.BadParameter(f"expected a size such as 400x400, got {size!r}", param_hint="--size")
    width, height = int(sides[1]), int(sides[2])
    run = PictureRun(sources, out, extension)
    model = run.open_model(preset, device, bundle, threads)
    run.write(
        model, f"{width}x{height}", None, lambda item: model.analyze(item.source()).thumbnail((width, height))
    )
