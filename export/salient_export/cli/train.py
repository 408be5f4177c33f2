"""`salient-export train`."""

from pathlib import Path
from typing import Annotated

import typer


def train(
    recipe: Annotated[str, typer.Argument(help="A shipped recipe, such as default, or a TOML file.")],
    data: Annotated[Path, typer.Option(metavar="DIR", help="A data set, or a folder of them.")],
    out: Annotated[Path, typer.Option(metavar="RUN", help="The run's folder.")],
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many steps the whole run takes.")
    ] = None,
    init: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="A bundle or run to start from, or `shipped`.")
    ] = None,
    teacher: Annotated[
        Path | None, typer.Option(metavar="BUNDLE", help="A bundle or run that stands in for missing labels.")
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Such as heads.sscr=false. Repeatable."),
    ] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="auto, cpu, cuda or cuda:1.")] = "auto",
    workers: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Processes that load images.")
    ] = None,
) -> None:
    """Train a recipe. The same command resumes a run that was stopped."""
    from salient_export.recipe import load_recipe
    from salient_export.training.train import train as run_training

    chosen = load_recipe(recipe, overrides or ())
    run_training(
        chosen.lasting(steps) if steps else chosen,
        data,
        out,
        init=init,
        teacher=teacher,
        device=device,
        workers=workers,
    )
    typer.echo(f"Trained. Next: salient-export bundle {out} --out DIR", err=True)
