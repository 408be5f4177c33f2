"""The part of `salient infer` that handles a video."""

from __future__ import annotations

import json
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.outputs import OutputFolder
from salient_sdk.cli.run import model_key
from salient_sdk.cli.terminal import printable, progress
from salient_sdk.files import atomic_write
from salient_sdk.model import Model
from salient_sdk.results import Scene
from salient_sdk.video import stream
from salient_sdk.video.sources import Feed, open_source
from salient_sdk.video.writer import write_video

SUFFIXES = (".overlay.mp4", ".jsonl")


def infer_video(
    model: Model, item: Input, folder: OutputFolder | None, *, as_json: bool, options: Mapping[str, Any]
) -> None:
    """Prints a line for each frame, or writes the annotated video and the JSON lines into `folder`."""
    # FFmpeg and OpenCV would add lines of their own to ours about a damaged file.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # It moved in a late release of OpenCV 4.
    feed = open_source(item.path)
    with warnings.catch_warnings(record=True) as caught, closing(stream(model, feed, **options)) as scenes:
        if folder is None:
            for scene in scenes:
                print(_json_line(scene) if as_json else _summary(scene), flush=True)
        else:
            settings = [model_key(model), options]
            files = folder.update_files(item, SUFFIXES, settings, lambda paths: _save(scenes, feed, paths))
            if as_json:
                with files[1].open() as lines:
                    sys.stdout.writelines(lines)
            else:
                print(*map(printable, files), sep="\n")
    for warning in caught:
        print(f"warning: {printable(warning.message)}", file=sys.stderr)


def _save(scenes: Iterator[Scene], feed: Feed, paths: Sequence[Path]) -> None:
    def annotated(lines: IO[str]) -> Iterator[NDArray[np.uint8]]:
        for scene in scenes:
            print(_json_line(scene), file=lines)
            yield np.asarray(scene.plot())
            advance()

    video, results = paths
    with (
        progress(feed.length or 0, shown=sys.stderr.isatty()) as advance,
        atomic_write(results) as temporary,
        temporary.open("w") as lines,
    ):
        write_video(video, annotated(lines), feed.rate)


def _json_line(scene: Scene) -> str:
    return json.dumps(scene.to_dict(), separators=(",", ":"))


def _summary(scene: Scene) -> str:
    objects = (
        f"{obj.rank}. {obj.label or 'object'} #{obj.track_id} {obj.score:.2f}" for obj in scene.ranking
    )
    return printable(f"{scene.timestamp:8.2f} s  {'  '.join(objects) or 'no objects'}")
