"""The parts of `salient infer` and `salient crop` that handle a video.

Each returns a message if frames are missing. It starts with "warning: " if that may be no damage.
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.outputs import OutputFolder
from salient_sdk.cli.run import model_key
from salient_sdk.cli.terminal import print_text, printable, progress
from salient_sdk.errors import SalientError, install
from salient_sdk.images.geometry import Size
from salient_sdk.options import Options
from salient_sdk.predictor import Predictor
from salient_sdk.products.arguments import Area
from salient_sdk.products.documents import area_shares, json_line, scene_document
from salient_sdk.results import Scene
from salient_sdk.video import stream
from salient_sdk.video.reframing import plan_crops
from salient_sdk.video.sources import Feed, open_source

SUFFIXES = (".overlay.mp4", ".jsonl")

MAX_SIDE = 8192
"""H.264 has no level for a larger picture."""


def require_writer() -> None:
    """Fails unless videos can be written."""
    if find_spec("av") is None:
        raise SalientError(f"Writing a video needs the video extra: {install('video')}")


def infer_video(
    model: Predictor,
    item: Input,
    folder: OutputFolder | None,
    *,
    as_json: bool,
    options: Options,
    areas: Sequence[Area] = (),
) -> list[str]:
    """Prints a line for each frame, or writes the annotated video and the JSON lines into `folder`."""

    def run(paths: Sequence[Path]) -> list[str]:
        from salient_sdk.video.writer import write_video

        feed = _open(item.path)
        assert feed.timeline is not None
        with (
            closing(stream(model, feed, options)) as scenes,
            write_video(paths[0], item.path, feed.timeline.rate, model.threads) as video,
            paths[1].open("w") as lines,
            _progress(feed) as advance,
        ):
            for scene in scenes:
                lines.write(json_line(scene_document(scene, areas)))
                video.write_rgb(np.asarray(scene.plot()), scene.timestamp or 0.0)
                advance()
        return _losses(feed)

    if folder is not None:
        files = folder.update_files(item, SUFFIXES, [model_key(model), options, areas], run)
        if not as_json:
            print(*map(printable, files), sep="\n")
            return []
        if folder.untouched(files[1]):
            with files[1].open() as lines:
                sys.stdout.writelines(lines)
            return []
    feed = _open(item.path)
    with closing(stream(model, feed, options)) as scenes:
        for scene in scenes:
            print_text(json_line(scene_document(scene, areas)) if as_json else _summary(scene, areas))
    return _losses(feed) if folder is None else []


def crop_video(
    model: Predictor, source: Path, targets: Sequence[tuple[Size, Path]], options: Options
) -> list[str]:
    """Writes the clip at each size to its path, from one analysis."""
    from salient_sdk.video.cropping import write_crops

    targets = [(_encodable(size), path) for size, path in targets]
    feed = _open(source)
    with _progress(feed, passes=2) as advance:
        plan = plan_crops(model, feed, [width / height for (width, height), _ in targets], options, advance)
        write_crops(source, feed, plan, targets, model.threads, advance)
    return _losses(feed)


def print_boxes(model: Predictor, source: Path, sizes: Sequence[Size], options: Options) -> list[str]:
    """Prints a line of JSON for each frame, with its crop for each size."""
    feed = _open(source)
    with _progress(feed) as advance:
        plan = plan_crops(model, feed, [width / height for width, height in sizes], options, advance)
    for frame, timestamp in enumerate(plan.timestamps):
        width, height = plan.sizes[frame].tolist()
        crops = [
            {"size": size, "box": box} for size, box in zip(sizes, plan.boxes[frame].tolist(), strict=True)
        ]
        place = {
            "source": feed.name,
            "width": width,
            "height": height,
            "timestamp": timestamp,
            "frame": frame,
        }
        sys.stdout.write(json_line(place | {"crops": crops}))
    return _losses(feed)


def _open(path: Path) -> Feed:
    # FFmpeg and OpenCV would add lines of their own to ours about a damaged file.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # It moved in a late release of OpenCV 4.
    return open_source(path, live=False)


def _losses(feed: Feed) -> list[str]:
    if feed.timeline and (loss := feed.timeline.loss()):
        return [loss if feed.timeline.damaged else f"warning: {loss}"]
    return []


def _encodable(size: Size) -> Size:
    width, height = size
    if max(size) > MAX_SIDE:
        raise SalientError(
            f"A video has at most {MAX_SIDE} pixels a side, and {width}x{height} was asked for."
        )
    even = (width + width % 2, height + height % 2)
    if even != size:
        warnings.warn(
            f"H.264 needs even sides, so {width}x{height} becomes {even[0]}x{even[1]}", stacklevel=1
        )
    return even


def _progress(feed: Feed, passes: int = 1) -> AbstractContextManager[Callable[[], object]]:
    length = feed.timeline and feed.timeline.length
    return progress(passes * (length or 0), shown=sys.stderr.isatty())


def _summary(scene: Scene, areas: Sequence[Area]) -> str:
    objects = [
        f"{obj.rank}. {obj.label or 'object'} #{obj.track_id} {obj.score:.2f}" for obj in scene.ranking
    ]
    shares = [f"{area['name']} {area['share']:.0%}" for area in area_shares(scene, areas)]
    return printable(f"{scene.timestamp:8.2f} s  {'  '.join([*(objects or ['no objects']), *shares])}") + "\n"
