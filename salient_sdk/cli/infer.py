"""`salient infer`: ranked objects as a table, as JSON lines, or as a folder of pictures."""

from pathlib import Path
from typing import Annotated

import typer

from salient_sdk.cli.options import (
    STREAM,
    BundleOption,
    DeviceOption,
    LabelsOption,
    MinConfidenceOption,
    PresetOption,
    SourcesArgument,
    ThreadsOption,
    TopKOption,
    checking,
)


def infer(
    sources: SourcesArgument,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", "-o", metavar="DIR", help="Write pictures, maps and JSON here. Resumes. - is --json."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each image.")] = False,
    area: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=X0,Y0,X1,Y1",
            help="Report this box's share of attention. Pixels, or percent as in 50%. May be repeated.",
        ),
    ] = None,
    top_k: TopKOption = 5,
    labels: LabelsOption = None,
    min_confidence: MinConfidenceOption = None,
    restrict_regions: Annotated[bool, typer.Option(help="Keep regions to the salient area.")] = True,
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Rank the objects in images, folders or videos."""
    from salient_sdk.cli.reports import Reporter
    from salient_sdk.cli.run import Run
    from salient_sdk.cli.terminal import print_text
    from salient_sdk.products.arguments import parse_areas

    with checking("--area"):
        areas = parse_areas(area or ())
    if out == STREAM:
        out, as_json = None, True
    run = Run(sources, out)
    if run.videos:
        from salient_sdk.cli import video

        if out:
            video.require_writer()

    with run.working(preset, device, bundle, threads) as model:
        options = model.options(
            top_k=top_k,
            labels=labels or None,
            min_confidence=min_confidence,
            restrict_regions=restrict_regions,
        )
        reporter = Reporter(run.pipeline, options, areas, run.folder)
        if as_json:
            run.each(run.images, reporter.json_line, print_text)
        elif out and not areas and any(source.is_dir() for source in sources):
            run.each(run.images, reporter.save, None)
        else:
            run.each(run.images, reporter.table, reporter.print_table)
        run.each_video(
            lambda item: video.infer_video(
                model, item, run.folder, as_json=as_json, options=options, areas=areas
            )
        )
