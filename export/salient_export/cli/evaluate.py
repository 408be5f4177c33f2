"""`salient-export eval`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import salient_sdk
from salient_sdk.cli.options import BundleOption, DeviceOption, PresetOption, ThreadsOption
from salient_sdk.cli.terminal import printable

VERSION = 1


def evaluate(
    data: Annotated[list[Path], typer.Argument(help="Data sets, or a folder of them.")],
    split: Annotated[str, typer.Option(metavar="NAME", help="train, val or test.")] = "val",
    bundle: BundleOption = None,
    preset: PresetOption = None,
    precision: Annotated[
        str | None, typer.Option(metavar="NAME", help="int8, fp16 or fp32. Default: the device's own.")
    ] = None,
    device: DeviceOption = "auto",
    threads: ThreadsOption = None,
    rank_maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Score another method's grey rank maps, not a model.")
    ] = None,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Also order the boxes by area, centre and gaze mass.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Score N evenly spaced images of each data set.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="DIR", help="Write summary.json and images.jsonl here."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Score a model with every metric that the data's labels allow."""
    from salient_export.data import DataError
    from salient_export.evaluation import outputs, run
    from salient_sdk.files import atomic_write

    datasets = run.read_split(data, split)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    about: dict[str, Any]
    if rank_maps:
        method, about = outputs.from_rank_maps(rank_maps), {"rank_maps": str(rank_maps)}
    else:
        model = salient_sdk.Model(
            preset=preset, device=device, threads=threads, bundle=bundle, precision=precision
        )
        method = outputs.from_model(model)
        about = {
            "bundle": bundle and str(bundle),
            "preset": model.preset,
            "precision": model.precision,
            "device": model.device,
        }

    figures, lines = {}, []
    for name, samples in datasets.items():
        report = run.evaluate(samples, method, limit=limit, baselines=baselines)
        figures[name] = report.summary
        lines += [
            json.dumps({"dataset": name, "image": image, **groups}) for image, groups in report.images.items()
        ]
        if not as_json:
            _show(name, report.summary)
    if not any(figures.values()):
        raise DataError("The labels allow no figure for what this method gives. See docs/evaluation.md.")
    summary = {"version": VERSION, **about, "split": split, "datasets": figures}
    if out:
        for name, text in (
            ("images.jsonl", "\n".join(lines)),
            ("summary.json", json.dumps(summary, indent=1)),
        ):
            with atomic_write(out / name) as path:
                path.write_text(text + "\n")
    if as_json:
        print(json.dumps(summary))


def _show(name: str, groups: dict[str, dict[str, Any]]) -> None:
    print(printable(name))
    for group, figures in groups.items():
        cells = (f"{key} {_number(value)}" for key, value in figures.items())
        print(f"  {group}: {', '.join(cells)}", flush=True)


def _number(value: float | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.4f}"
