"""`salient-export labels`."""

from collections import Counter
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

import salient_sdk
from salient_sdk.cli.options import BundleOption, DeviceOption, PresetOption, ThreadsOption
from salient_sdk.cli.terminal import printable


class Kind(str, Enum):
    ranks = "ranks"
    salient = "salient"
    teachers = "teachers"


class Layout(str, Enum):
    folders = "folders"
    assr = "assr"


def labels(
    data: Annotated[Path, typer.Argument(help="A data set, or a folder of photos.")],
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder for the labelled copy.")
    ],
    kind: Annotated[
        Kind | None,
        typer.Option(
            help="Rank the objects by fixations, mark the salient ones, or let the teachers label everything. "
            "Default: ranks if there are fixations, else teachers."
        ),
    ] = None,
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
    segmenter: Annotated[
        bool,
        typer.Option(help="Let SAM 2 find the objects outside COCO. It takes most of the teachers' time."),
    ] = True,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Let the teachers label only N photos.")
    ] = None,
    bfloat16: Annotated[
        bool,
        typer.Option("--bfloat16", help="Run the teachers in bfloat16: faster with AVX-512 BF16 or a GPU."),
    ] = False,
    threads: ThreadsOption = None,
    preset: PresetOption = None,
    bundle: BundleOption = None,
    device: DeviceOption = "auto",
) -> None:
    """Label photos with the teachers, or turn fixations into ranks or salient objects."""
    from salient_export.labels.dataset import Settings, fixated_splits, label_dataset

    model = cache(lambda: salient_sdk.Model(preset=preset, device=device, threads=threads, bundle=bundle))
    kind = kind or (Kind.ranks if fixated_splits(data) else Kind.teachers)
    if kind is Kind.teachers:
        from salient_export.teachers.folder import teach
        from salient_export.teachers.loading import load_panel

        tally = teach(data, out, lambda: load_panel(model(), device, segmenter, bfloat16), limit)
        for cause in tally.failed:
            typer.echo(printable(cause), err=True)
        print(f"model-labelled {tally.labelled} photos in {printable(out)}; {tally.earlier} were done before")
        raise typer.Exit(bool(tally.failed))

    settings = Settings(kind.value, method, tuple(background or Settings.background), filters, layout.value)
    for split, entry in label_dataset(data, out, settings, model)["splits"].items():
        total = entry["images"] + len(entry["left_out"])
        print(f"{split}: labelled {entry['images']} of {total} images; the objects are {entry['objects']}")
        for reason, count in Counter(entry["left_out"].values()).most_common():
            print(f"  left out {count}: {reason}")
        if kind is Kind.salient and not entry["timed"]:
            print("  the fixations have no times, so all of them count, not only the first three seconds")
    print(f"wrote {printable(out)}")
