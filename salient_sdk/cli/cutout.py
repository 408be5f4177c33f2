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

if TYPE_CHECKING:
    from salient_sdk.cli.inputs import Input


def cutout(
    sources: SourcesArgument,
    out: TargetOption = None,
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
    """Remove the background, with soft edges.

    Results go to the folder cutouts, unless -o says otherwise.
    """
    from salient_sdk.apps.cutout import parse_colour
    from salient_sdk.cli.saving import PictureRun, print_paths
    from salient_sdk.products.pictures import cut_out

    colour = None if background is None else parse_colour(background)
    tag = "cutout" if rank is None else f"rank{rank}"
    run = PictureRun(sources, out or Path("cutouts"), [tag], extension, transparent=colour is None)

    def save(item: "Input") -> list[Path]:
        return run.save(
            item,
            [colour, trim],
            lambda: [cut_out(run.pipeline.scene(item.source(), options), rank, colour, trim=trim)],
        )

    with run.working(preset, device, bundle, threads) as model:
        options = model.options(top_k=rank)
        run.each(run.images, save, print_paths)
        for item in run.videos:
            run.fail(f"{item.path}: cutout takes images, not videos")
