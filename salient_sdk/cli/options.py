"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from salient_sdk.errors import SalientError

STREAM = Path("-")
"""Standard input as a source, and standard output as a target."""

SourcesArgument = Annotated[
    list[Path],
    # An unreadable file must not stop the others, so Typer is not to check.
    typer.Argument(metavar="IMAGE", readable=False, help="Image files, folders, or - for standard input."),
]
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
LabelsOption = Annotated[
    list[str] | None, typer.Option("--label", metavar="NAME", help="Rank only this class. May be repeated.")
]
MinConfidenceOption = Annotated[
    float | None,
    typer.Option(
        "--min-confidence",
        min=0,
        max=1,
        metavar="P",
        help="Leave out objects of less confidence. Default: the preset's own.",
    ),
]
FormatOption = Annotated[
    str, typer.Option("--format", metavar="EXT", help="jpg, png, webp, avif or tiff, when -o is a folder.")
]
TargetOption = Annotated[
    Path | None,
    typer.Option(
        "--out",
        "-o",
        metavar="PATH",
        help="A folder; or for a single result a file, or - for standard output.",
    ),
]


@contextmanager
def checking(option: str) -> Iterator[None]:
    """Makes an error in the value of `option` one of the command line."""
    try:
        yield
    except SalientError as error:
        raise typer.BadParameter(str(error), param_hint=option) from error
