"""`salient cutout`: the salient foreground, or one object, without its background."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
from salient_sdk.errors import ImageError

if TYPE_CHECKING:
    from PIL import Image

    from salient_sdk.cli.inputs import Input


def cutout(
    sources: SourcesArgument,
    out: TargetOption = Path("cutouts"),
    rank: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Only the object of this rank. Default: all that is salient."),
    ] = None,
    background: Annotated[
        str | None, typer.Option(metavar="COLOUR", help="Such as white or '#ff8800'. Default: transparent.")
    ] = None,
    trim: Annotated[bool, typer.Option("--trim", help="Crop to what was cut out.")] = False,
    extension: FormatOption = "png",
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Remove the background, with soft edges."""
    from salient_sdk.apps.cutout import parse_colour
    from salient_sdk.cli.saving import PictureRun

    colour = None if background is None else parse_colour(background)
    run = PictureRun(sources, out, extension, transparent=colour is None)
    model = run.open_model(preset, device, bundle, threads)

    def draw(item: "Input") -> "Image.Image":
        scene = model.analyze(item.source(), top_k=rank)
        if rank is None:
            if not scene.segmentation.mask.any():
                raise ImageError(f"{item.path}: nothing is salient, so there is nothing to cut out")
            return scene.cutout(colour, trim=trim)
        if len(scene.ranking) < rank:
            raise ImageError(f"{item.path}: no object of rank {rank}; {len(scene.ranking)} found")
        return scene.ranking[rank - 1].cutout(colour, trim=trim)

    run.write(model, "cutout" if rank is None else f"rank{rank}", [colour, trim], draw)
