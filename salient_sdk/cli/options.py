"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
    float,
    typer.Option("--min-confidence", min=0, max=1, metavar="P", help="Leave out objects of less confidence."),
]
FormatOption = Annotated[
    str, typer.Option("--format", metavar="EXT", help="jpg, png, webp, avif or tiff, when -o is a folder.")
]
TargetOption = Annotated[
    Path, typer.Option("--out", "-o", metavar="PATH", help="A folder, or an image file for a single input.")
]
