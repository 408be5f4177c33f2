"""`salient ros-bag` and `salient ros-node`."""

import signal
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from salient_sdk.cli.options import (
    BundleOption,
    DeviceOption,
    LabelsOption,
    MinConfidenceOption,
    PresetOption,
    ThreadsOption,
    TopKOption,
)
from salient_sdk.cli.terminal import progress, report
from salient_sdk.errors import install, needs

if TYPE_CHECKING:
    from salient_sdk.integrations.ros.analyzer import Analyzer
    from salient_sdk.options import Options
    from salient_sdk.predictor import Predictor

SMOOTHING = 0.5
"""As in `salient_sdk.video`, whose import would slow `salient --help`."""

SmoothingOption = Annotated[
    float, typer.Option(min=0, metavar="SECONDS", help="The time constant of scores. 0 turns smoothing off.")
]


def ros_bag(
    source: Annotated[
        Path, typer.Argument(metavar="IN", help="A bag's folder, or a .mcap, .db3 or .bag file.")
    ],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the bag of results.")],
    topic: Annotated[str, typer.Option(metavar="NAME", help="The Image or CompressedImage topic.")],
    depth_topic: Annotated[str | None, typer.Option(metavar="NAME", help="Aligned depth, for poses.")] = None,
    camera_info_topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="The image's CameraInfo.")
    ] = None,
    namespace: Annotated[
        str, typer.Option(metavar="NAME", help="Where the results' topics go.")
    ] = "/salient",
    storage: Annotated[str, typer.Option(metavar="KIND", help="sqlite3 or mcap.")] = "sqlite3",
    top_k: TopKOption = 5,
    labels: LabelsOption = None,
    min_confidence: MinConfidenceOption = None,
    smoothing: SmoothingOption = SMOOTHING,
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Rank the images of a ROS bag and write the results as a new bag."""
    with needs(f"it is in the ros extra: {install('ros')}"):
        from salient_sdk.integrations.ros.bag import process_bag
    from salient_sdk.model import Model

    model = Model(preset, device, threads, bundle)
    options = model.options(top_k=top_k, labels=labels or None, min_confidence=min_confidence)
    skipped = process_bag(
        _analyzer(model, options, smoothing),
        source,
        target,
        topic=topic,
        depth_topic=depth_topic,
        camera_info_topic=camera_info_topic,
        namespace=namespace,
        storage=storage,
        progress=partial(progress, shown=sys.stderr.isatty()),
    )
    for cause, count in skipped.items():
        report(f"left out {count} of the images on {topic}: {cause}")
    if skipped:
        raise typer.Exit(1)


def ros_node(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[--ros-args ...]", help="Parameters and remappings for ROS."),
    ] = None,
    top_k: TopKOption = 5,
    labels: LabelsOption = None,
    min_confidence: MinConfidenceOption = None,
    smoothing: SmoothingOption = SMOOTHING,
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    bundle: BundleOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Run a ROS 2 node. Its topics are parameters: --ros-args -p image_topic:=/camera/image_raw"""
    if arguments and arguments[0] != "--ros-args":  # ROS would pass over a mistyped option in silence.
        raise typer.BadParameter(f"{arguments[0]!r} is no option of ours, and ROS's come after --ros-args.")
    with needs("source ROS 2's setup.bash, and use the Python that ROS was built for"):
        from salient_sdk.integrations.ros.node import run_node
    from salient_sdk.model import Model

    model = Model(preset, device, threads, bundle)
    options = model.options(top_k=top_k, labels=labels or None, min_confidence=min_confidence)
    model.warmup()
    # systemd and Docker stop a node with SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run_node(_analyzer(model, options, smoothing), arguments or [])


def _analyzer(model: "Predictor", options: "Options", smoothing: float) -> "Analyzer":
    from salient_sdk.integrations.ros.analyzer import Analyzer
    from salient_sdk.video import Tracker

    return Analyzer(model, Tracker(smoothing=smoothing, top_k=options.top_k, labels=options.labels), options)
