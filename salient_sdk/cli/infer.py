"""`salient infer`: ranked objects as a table, as JSON lines, or as a folder of pictures."""

from pathlib import Path
from typing import Annotated

import typer

from salient_sdk.cli.options import (
    BundleOption,
    DeviceOption,
    LabelsOption,
    MinConfidenceOption,
    PresetOption,
    SourcesArgument,
    ThreadsOption,
    TopKOption,
)


def infer(
    sources: SourcesArgument,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Write overlays, maps and JSON here. Resumes."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each image.")] = False,
    top_k: TopKOption = 5,
    labels: LabelsOption = None,
    min_confidence: MinConfidenceOption = 0.0,
    restrict_regions: Annotated[bool, typer.Option(help="Keep regions to the salient area.")] = True,
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Rank the objects in images, folders or videos."""
    from salient_sdk.cli.reports import Reporter
    from salient_sdk.cli.run import Run
    from salient_sdk.video import VIDEO_SUFFIXES

    options = {
        "top_k": top_k,
        "labels": sorted(labels) if labels else None,
        "min_confidence": min_confidence,
        "restrict_regions": restrict_regions,
    }
    run = Run(sources, out)
    videos = [item for item in run.inputs if item.path.suffix.lower() in VIDEO_SUFFIXES]
    images = [item for item in run.inputs if item not in videos]
    model = run.open_model(preset, device, bundle, threads, parallel=not videos)

    reporter = Reporter(model, options, run.folder)
    if as_json:
        run.each(images, reporter.json_line, reporter.print_line)
    elif out is not None and any(source.is_dir() for source in sources):
        run.each(images, reporter.save, None)
    else:
        run.each(images, reporter.table, reporter.print_table)
    for item in videos:
        from salient_sdk.cli.video import infer_video

        with run.attempt(item):
            infer_video(model, item, run.folder, as_json=as_json, options=options)
    run.finish()
