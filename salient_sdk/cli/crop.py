"""`salient crop`: thumbnails and videos that keep what people look at."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from salient_sdk.cli.options import (
    STREAM,
    BundleOption,
    DeviceOption,
    FormatOption,
    LabelsOption,
    PresetOption,
    SourcesArgument,
    TargetOption,
    ThreadsOption,
    checking,
)

if TYPE_CHECKING:
    from salient_sdk.cli.inputs import Input


def crop(
    sources: SourcesArgument,
    size: Annotated[
        list[str], typer.Option(metavar="WxH", help="Width and height, such as 400x400. May be repeated.")
    ],
    out: TargetOption = None,
    zoom: Annotated[
        bool, typer.Option("--zoom", help="Crop tightly: the first object, or head and shoulders.")
    ] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the boxes as JSON lines. Files are written only with -o.")
    ] = False,
    labels: LabelsOption = None,
    extension: FormatOption = "jpg",
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Crop and scale images or videos, keeping faces and the top-ranked objects in frame.

    Results go to the folder crops, unless -o says otherwise.
    """
    from functools import cache

    from salient_sdk.cli.run import Run
    from salient_sdk.cli.saving import PictureRun, print_paths
    from salient_sdk.cli.terminal import print_text
    from salient_sdk.products.arguments import parse_size
    from salient_sdk.products.documents import crops_document, json_line

    with checking("--size"):
        sizes = list(dict.fromkeys(map(parse_size, size)))
    tags = [f"{width}x{height}" for width, height in sizes]
    saving = (
        None
        if as_json and out in (None, STREAM)
        else PictureRun(sources, out or Path("crops"), tags, extension)
    )
    run = saving or Run(sources, None)
    if run.videos:
        from salient_sdk.cli import video

        if zoom:
            raise typer.BadParameter("it is for images, not videos", param_hint="--zoom")
        if saving:
            video.require_writer()

    def crop_image(item: "Input") -> tuple[list[Path], str]:
        scene = cache(lambda: run.pipeline.scene(item.source(), options))
        files = []
        if saving:
            files = saving.save(
                item, [options, zoom], lambda: (scene().thumbnail(to, zoom=zoom) for to in sizes)
            )
        return files, json_line(crops_document(scene(), sizes, zoom=zoom)) if as_json else ""

    def show(result: tuple[list[Path], str]) -> None:
        return print_text(result[1]) if as_json else print_paths(result[0])

    def crop_video(item: "Input") -> list[str]:
        if saving:
            files = saving.save_video(
                item,
                options,
                lambda drafts: video.crop_video(
                    model, item.path, list(zip(sizes, drafts, strict=True)), options
                ),
            )
            if not as_json:
                print_paths(files)
                return []
        losses = video.print_boxes(model, item.path, sizes, options)
        return [] if saving else losses  # Saving has reported them.

    with run.working(preset, device, bundle, threads) as model:
        options = model.options(labels=labels or None)
        run.each(run.images, crop_image, show)
        run.each_video(crop_video)
