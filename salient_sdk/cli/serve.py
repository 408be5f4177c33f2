"""`salient serve`: the model behind HTTP."""

import os
from typing import Annotated

import typer

from salient_sdk.cli.options import BundleOption, DeviceOption, PresetOption, ThreadsOption
from salient_sdk.errors import install, needs
from salient_sdk.server.settings import KEY_VARIABLE, MEGA, Access, Limits


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help=f"Any but loopback needs {KEY_VARIABLE} or --no-key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    no_key: Annotated[
        bool, typer.Option("--no-key", help="Without a key, serve everyone who can reach the address.")
    ] = False,
    max_mb: Annotated[
        int, typer.Option(min=1, metavar="N", help="The largest request body, in megabytes.")
    ] = Limits.body // MEGA,
    max_megapixels: Annotated[
        int, typer.Option(min=1, metavar="N", help="The largest image.")
    ] = Limits.pixels // MEGA,
    queue: Annotated[
        int, typer.Option(min=0, metavar="N", help="Requests that may wait. Any more get 503.")
    ] = Limits.queue,
    access_log: Annotated[bool, typer.Option("--access-log", help="Print a line for each request.")] = False,
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Serve the model over HTTP, with a page to try it on."""
    with needs(f"it is in the serve extra: {install('serve')}"):
        from salient_sdk.server.app import create_app
        from salient_sdk.server.listening import bind, run
    from contextlib import closing

    from salient_sdk.batch import Pipeline, share_threads
    from salient_sdk.model import Model

    access = Access(os.environ.get(KEY_VARIABLE, "").strip() or None, everyone=no_key)
    limits = Limits(max_mb * MEGA, max_megapixels * MEGA, queue)
    with bind(host, port, access) as listener:
        workers, threads = share_threads(threads)
        model = Model(preset, device, threads, bundle, max_pixels=limits.pixels)
        model.warmup()
        with closing(Pipeline(model, workers)) as pipeline:
            run(create_app(pipeline, limits, access), listener, access_log=access_log)
