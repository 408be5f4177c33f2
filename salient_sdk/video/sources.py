"""Turns a file, a camera or an iterable into timed frames."""

from __future__ import annotations

import numbers
import os
import re
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from salient_sdk.errors import ImageError

if TYPE_CHECKING:
    import cv2

    from salient_sdk.images import ImageSource

VideoSource: TypeAlias = (
    "str | os.PathLike[str] | int | cv2.VideoCapture | Iterable[ImageSource | tuple[ImageSource, float]]"
)
Frames: TypeAlias = "Generator[tuple[ImageSource, float], None, None]"

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".h264", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ogv", ".ts", ".webm", ".wmv"}
)

ASSUMED_RATE = 30.0
"""Frames a second, where nothing tells the rate."""

FAILED_READS_AT_END = 100
"""OpenCV reports a damaged frame and the end of a file alike; only the end goes on failing."""


@dataclass(frozen=True)
class Feed:
    """An opened source.

    Attributes:
        frames: Each image with its time in seconds. Closing it releases what was opened for it.
        live: Whether frames come in real time, whether or not they are taken.
        name: What to call the source; it holds no password.
        channels: The order of colours, where the source decides it.
        rate: Frames a second, on average.
        length: The number of frames that the source states.
    """

    frames: Frames
    live: bool
    name: str | None = None
    channels: str | None = None
    rate: float = ASSUMED_RATE
    length: int | None = None


def open_source(source: VideoSource, live: bool | None = None) -> Feed:
    """Opens `source` now, so that a wrong one fails at the call. `live=None` decides by its kind."""
    import cv2

    if isinstance(source, cv2.VideoCapture):
        return _feed(source, "the capture", live, owned=False)
    if isinstance(source, int):
        return _feed(cv2.VideoCapture(source), f"camera {source}", live)
    if isinstance(source, str) and "://" in source:
        # Cameras take passwords before the host, in the path and in the query, so only the host is named.
        name = re.sub(r"://(?:.*@)?([\w.:\[\]-]*).*", r"://\1", source)
        return _feed(cv2.VideoCapture(source, cv2.CAP_FFMPEG), name, live)
    if isinstance(source, str | os.PathLike):
        path, name = Path(source), os.fspath(source)
        if path.is_char_device():
            return _feed(cv2.VideoCapture(name, cv2.CAP_V4L2), name, live)
        if not path.exists() or path.is_dir():
            raise ImageError(f"{name}: no such video file. Give a camera by its number, and stills in a list")
        return _feed(cv2.VideoCapture(ffmpeg_name(path), cv2.CAP_FFMPEG), name, bool(live))
    one_array = getattr(source, "ndim", 0) == 2 or getattr(source, "shape", ())[2:] in ((1,), (3,), (4,))
    if one_array or isinstance(source, bytes) or hasattr(source, "read") or not isinstance(source, Iterable):
        raise ImageError(
            "expected a video's path, a camera's number or an iterable of frames, "
            f"got one {type(source).__name__}. For a single image call analyze()"
        )
    return Feed(_timed(source, bool(live)), bool(live))


def ffmpeg_name(path: Path) -> str:
    """Absolute, since FFmpeg takes a relative "at10:30.mp4" for a protocol."""
    try:
        return os.fsencode(path.absolute()).decode()
    except UnicodeDecodeError:  # OpenCV would crash on it.
        raise ImageError(f"{path}: a video's path must be valid UTF-8; rename it") from None


def _feed(capture: cv2.VideoCapture, name: str, live: bool | None, *, owned: bool = True) -> Feed:
    import cv2

    if not capture.isOpened():
        raise ImageError(f"{name}: cannot be opened as a video; it is damaged, absent, busy or not a video")
    # Phones store portrait video on its side, and not every OpenCV release turns it back unasked.
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    count, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    live = count <= 0 if live is None else live
    if not 0 < rate < 1000:  # Browsers' recordings state their clock in place of a rate.
        count, rate = 0, ASSUMED_RATE
    length = int(count) if count > 0 else None

    def frames() -> Frames:
        try:
            yield from _camera(capture, name) if live else _recording(capture, name, rate, length)
        finally:
            if owned:
                capture.release()

    return Feed(frames(), live, name, "bgr", rate, length)


def _images(capture: cv2.VideoCapture, patience: int) -> Iterator[Any]:
    failures = 0
    while failures < patience:
        found, image = capture.read()
        failures = 0 if found else failures + 1
        if found:
            yield image


def _camera(capture: cv2.VideoCapture, name: str) -> Frames:
    # Few tries, since each may wait for the driver's timeout.
    for image in _images(capture, patience=3):
        yield image, time.monotonic()
    raise ImageError(f"{name}: stopped sending frames")


def _recording(capture: cv2.VideoCapture, name: str, rate: float, length: int | None) -> Frames:
    import cv2

    timestamp = None
    for image in _images(capture, FAILED_READS_AT_END):
        stated = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        # Raw streams state 0 for every frame, and AVI does for its last ones.
        timestamp = stated if timestamp is None or stated > timestamp else timestamp + 1 / rate
        yield image, timestamp
    if timestamp is None:
        raise ImageError(f"{name}: holds no frame that can be decoded; it is damaged or of an unknown codec")
    # Not an error: a sound track that outlasts the picture looks the same.
    if length and (duration := length / rate) - (timestamp + 1 / rate) > 0.5:
        message = f"{name}: the picture ends at {timestamp:.1f} s of {duration:.1f} s; is the file cut short?"
        warnings.warn(message, stacklevel=1)


def _timed(items: Iterable[Any], live: bool) -> Frames:
    for index, item in enumerate(items):
        if isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], numbers.Real):
            yield item[0], float(item[1])
        else:
            yield item, time.monotonic() if live else index / ASSUMED_RATE
