"""`salient-export bundle`."""

from pathlib import Path
from typing import Annotated

import typer

from salient_sdk.cli.terminal import printable
from salient_sdk.errors import SalientError


def bundle(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="In a new bundle, the first is the default preset.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new bundle, or one to add these presets to.")],
    data: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Data to calibrate on. Default: what the run trained on."),
    ] = None,
    images: Annotated[int, typer.Option(min=1, metavar="N", help="How many images calibrate INT8.")] = 48,
    license: Annotated[
        str, typer.Option(metavar="TEXT", help="The terms of the weights, for the manifest.")
    ] = "Subject to the terms of the trunks and of the training data.",
    ranker_only: Annotated[
        bool, typer.Option("--ranker-only", help="Keep the networks that DIR has; export only the rankers.")
    ] = False,
    default: Annotated[
        bool, typer.Option("--default", help="Make the first run the default of a bundle that exists.")
    ] = False,
) -> None:
    """Export training runs as the presets of a bundle, which Model(bundle=DIR) and --bundle DIR load."""
    from salient_export.exporting import add_preset
    from salient_export.training.run import read_recipe

    names = [read_recipe(run).preset for run in runs]
    if len(set(names)) < len(names):
        raise SalientError(f"Each run needs its own preset name, but they are {', '.join(names)}.")
    for index, run in enumerate(runs):
        add_preset(
            run,
            out,
            default=default and index == 0,
            data=data,
            images=images,
            license=license,
            ranker_only=ranker_only,
            report=lambda line: typer.echo(line, err=True),
        )
    print(f"Wrote {', '.join(names)} to {printable(out)}.")
