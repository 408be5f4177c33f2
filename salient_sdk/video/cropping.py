"""Cuts the planned crops out of a clip. Its frames stay in YUV, so no colour is converted."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from salient_sdk.errors import ImageError
from salient_sdk.images.geometry import Size
from salient_sdk.video.reframing import Plan
from salient_sdk.video.sources import Feed
from salient_sdk.video.timeline import Read
from salient_sdk.video.writer import (
    BT601,
    BT709,
    FULL_RANGE,
    LIMITED_RANGE,
    RGB,
    UNSPECIFIED,
    open_clip,
    write_video,
)

HIGH_DEFINITION = 720
"""Players take a clip that states no colour matrix for BT.709 from this height up, and else for BT.601."""


def write_crops(
    source: Path,
    feed: Feed,
    plan: Plan,
    targets: Sequence[tuple[Size, Path]],
    threads: int,
    advance: Callable[[], object] = lambda: None,
) -> None:
    """Writes each (even size, path) of `targets`, from the `plan` that `feed` gave for their aspects."""
    assert feed.timeline is not None
    timeline, converter = feed.timeline.again(), VideoReformatter()
    with ExitStack() as stack:
        container, stream = stack.enter_context(open_clip(source))
        writers = [
            stack.enter_context(write_video(path, source, timeline.rate, threads)) for _, path in targets
        ]
        number = None
        for frame, number, _ in timeline.frames(_reads(container, stream, threads)):
            planes, matrix = _upright_planes(frame, feed.turn, converter)
            row = min(number, len(plan.boxes) - 1)
            # The first pass's times are those of `stream`. PyAV's are out of order in an AVI with B-frames.
            timestamp = plan.timestamps[row] + (number - row) / timeline.rate
            for writer, (size, _), box in zip(writers, targets, plan.boxes[row], strict=True):
                cropped = av.VideoFrame(*size, "yuv420p")
                for plane, target in zip(planes, _planes(cropped), strict=True):
                    _scale_into(target, plane, box.reshape(2, 2) / plan.sizes[row])
                writer.write(cropped, timestamp, matrix)
            advance()
        if number is None:
            raise ImageError(f"{source}: PyAV can decode none of its frames")


def _reads(container: Any, stream: Any, threads: int) -> Iterator[Read]:
    if stream.codec_context is None:
        return
    stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
    failures, start = 0, stream.start_time or 0
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            failures += 1
            continue
        for frame in frames:
            stamp = frame.dts if frame.pts is None else frame.pts
            yield Read(frame, 0.0 if stamp is None else float((stamp - start) * stream.time_base), failures)
            failures = 0


def _upright_planes(
    frame: Any, turn: int, converter: VideoReformatter
) -> tuple[list[NDArray[np.uint8]], int]:
    """Y, U and V in 8 bits and limited range, and the matrix of their colours."""
    matrix, layout = frame.colorspace, frame.format
    if matrix in (RGB, UNSPECIFIED):
        guess = min(frame.width, frame.height) >= HIGH_DEFINITION and not layout.name.startswith("yuvj")
        # The conversion below takes BT.601 for RGB.
        matrix = BT709 if guess and not (layout.is_rgb or layout.has_palette) else BT601
    if layout.name != "yuv420p" or frame.color_range == FULL_RANGE:
        frame = converter.reformat(
            frame, format="yuv420p", src_color_range=frame.color_range, dst_color_range=LIMITED_RANGE
        )
    return [np.rot90(plane, -turn // 90) for plane in _planes(frame)], matrix


def _planes(frame: Any) -> list[NDArray[np.uint8]]:
    """Views, without the padding of their rows."""
    return [
        np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes
    ]


def _scale_into(target: NDArray[np.uint8], plane: NDArray[np.uint8], corners: NDArray[np.float64]) -> None:
    """Fills `target` with the part of `plane` between two corners (x, y), which are shares of its size."""
    extent = np.array(plane.shape[::-1])
    # The size is rounded apart from the place, or it would change during a pan.
    width, height = size = np.maximum(((corners[1] - corners[0]) * extent + 1e-6).round(), 1).astype(int)
    x, y = np.minimum((corners[0] * extent).round().astype(int), extent - size)
    filter_ = cv2.INTER_AREA if width > target.shape[1] or height > target.shape[0] else cv2.INTER_CUBIC
    cv2.resize(plane[y : y + height, x : x + width], target.shape[::-1], target, interpolation=filter_)
