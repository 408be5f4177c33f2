"""`salient models`: the weights, for an offline machine or another runtime."""

from pathlib import Path
from typing import Annotated

import typer

from salient_sdk.cli.options import STREAM, BundleOption
from salient_sdk.cli.terminal import printable
from salient_sdk.errors import SalientError

app = typer.Typer(no_args_is_help=True, help="Fetch the models, or export them as ONNX files.")

PresetsOption = Annotated[
    list[str] | None, typer.Option("--preset", metavar="NAME", help="May be repeated. Default: all.")
]


@app.command()
def pull(
    to: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder to copy to an offline machine. Default: the cache."),
    ] = None,
    presets: PresetsOption = None,
    bundle: BundleOption = None,
) -> None:
    """Download and prepare the models, so that later runs need no network."""
    from salient_sdk.store import home, open_bundle
    from salient_sdk.store.transfer import pull_presets

    _require_folder(to)
    pull_presets(open_bundle(bundle), presets, to)
    advice = " Copy it to the offline machine and set SALIENT_HOME to it there." if to else ""
    print(f"The models are in {printable(to or home())}.{advice}")


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the files.")],
    preset: Annotated[
        str | None, typer.Option("--preset", metavar="NAME", help="Default: the bundle's own.")
    ] = None,
    bundle: BundleOption = None,
) -> None:
    """Write self-contained FP32, FP16 and INT8 ONNX files for other runtimes."""
    from salient_sdk.store import open_bundle
    from salient_sdk.store.transfer import export_preset

    _require_folder(folder)
    for path in export_preset(open_bundle(bundle).preset(preset), folder):
        print(printable(path))


def _require_folder(path: Path | None) -> None:
    if path == STREAM:
        raise SalientError(
            "The models are several files, so they cannot go to standard output. Name a folder."
        )
