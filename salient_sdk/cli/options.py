"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

PresetOption = Annotated[
    str | None,
    typer.Option("--preset", metavar="NAME", help="fast, balanced or accurate. Default: the bundle's own."),
]
DeviceOption = Annotated[
    str, typer.Option("--device", metavar="NAME", help="auto, cpu, cuda, cuda:1, tensorrt and so on.")
]
BundleOption = Annotated[
    Path | None, typer.Option("--bundle", metavar="DIR", help="A bundle to use in place of the shipped one.")
]
ThreadsOption = Annotated[
    int | None,
    typer.Option("--threads", min=1, metavar="N", help="CPU threads. Default: all that the process may use."),
]
TopKOption = Annotated[
    int, typer.Option("--top-k", "-k", min=1, metavar="N", help="The most objects to rank.")
]
