"""`salient-export labels`."""

from collections import Counter
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

import salient_sdk
from salient_sdk.cli.options import BundleOption, DeviceOption, PresetOption
from salient_sdk.cli.terminal import printable


class Kind(str, Enum):
    ranks = "ranks"
    salient = "salient"


class Layout(str, Enum):
    folders = "folders"
    assr = "assr"


def labels(
    data: Annotated[
        Path, typer.Argument(help="A data set with fixations, and with object masks if you have them.")
    ],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder for the labelled copy.")
    ],
    kind: Annotated[Kind, typer.Option(help="Rank the objects, or mark the salient ones.")] = Kind.ranks,
    method: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="DistFixSeq, or FixSeq- or FixMap- with avg, max, avgPmax or avgMmax."
        ),
    ] = "DistFixSeq",
    background: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS",
            help="A class that is never salient; repeat it. Default: bed, bench, couch, dining table.",
        ),
    ] = None,
    filters: Annotated[bool, typer.Option(help="Leave out the images that the thesis does.")] = True,
    layout: Annotated[Layout, typer.Option(help="How to write the result.")] = Layout.folders,
    preset: PresetOption = None,
    bundle: BundleOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Turn fixations into ranks or salient objects. Without object masks, the model draws them."""
    from salient_export.labels.dataset import Settings, label_dataset

    settings = Settings(kind.value, method, tuple(background or Settings.background), filters, layout.value)
    model = cache(lambda: salient_sdk.Model(preset=preset, device=device, bundle=bundle))
    for split, entry in label_dataset(data, out, settings, model)["splits"].items():
        total = entry["images"] + len(entry["left_out"])
        print(f"{split}: labelled {entry['images']} of {total} images; the objects are {entry['objects']}")
        for reason, count in Counter(entry["left_out"].values()).most_common():
            print(f"  left out {count}: {reason}")
        if kind is Kind.salient and not entry["timed"]:
            print("  the fixations have no times, so all of them count, not only the first three seconds")
    print(f"wrote {printable(out)}")
