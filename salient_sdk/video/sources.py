"""Turns a file, a camera or an iterable into timed frames."""

from __future__ import annotations

import numbers
import os
import re
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import cv2

from salient_sdk.errors import ImageError
from salient_sdk.video.framing import check_framing
from salient_sdk.video.timeline import MOST_LOST, Frame, Read, Timeline

if TYPE_CHECKING:
    from salient_sdk.images import ImageSource

VideoSource: TypeAlias = (
    "str | os.PathLike[str] | int | cv2.VideoCapture | Iterable[ImageSource | tuple[ImageSource, float]]"
)
Frames: TypeAlias = Generator[Frame, None, None]

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".h264", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ogv", ".ts", ".webm", ".wmv"}
)

ASSUMED_RATE = 30.0
"""Frames a second, where nothing tells the rate."""

FAILED_READS_AT_END = 100
"""OpenCV reports a damaged frame and the end of a file alike; only the end goes on failing.

As many more reads may fail as the file states frames that have not come yet.
"""


@dataclass(frozen=True)
class Feed:
    """An opened source.

    Attributes:
        frames: Closing it releases what was opened for it.
        live: Whether frames come in real time, whether or not they are taken.
        name: What to call the source; it holds no password.
        captured: Whether OpenCV decodes the frames: each is then a new BGR array that nobody else holds.
        stretch: The factors of a frame's width and height that make its pixels square.
        turn: The degrees by which the frames were turned clockwise to stand upright.
        timeline: The rate, the length and the losses of a recording.
    """

    frames: Frames
    live: bool
    name: str | None = None
    captured: bool = False
    stretch: tuple[float, float] = (1.0, 1.0)
    turn: int = 0
    timeline: Timeline | None = None

    def warn_of_loss(self) -> None:
        """Says which frames of a recording have been missing so far, if any."""
        if self.timeline and (loss := self.timeline.loss()):
            warnings.warn(loss, stacklevel=3)


def open_source(source: VideoSource, live: bool | None = None) -> Feed:
    """Opens `source` now, so that a wrong one fails at the call. `live=None` decides by its kind."""
    if isinstance(source, cv2.VideoCapture):
        return _feed(source, "the capture", live, owned=False)
    if isinstance(source, int):
        return _feed(cv2.VideoCapture(source), f"camera {source}", live)
    if isinstance(source, str) and "://" in source:
        # Cameras take passwords before the host, in the path and in the query, so only the host is named.
        name = re.sub(r"://(?:.*@)?([\w.:\[\]-]*).*", r"://\1", source)
        return _feed(cv2.VideoCapture(source, cv2.CAP_FFMPEG), name, live, remote=True)
    if isinstance(source, str | os.PathLike):
        path, name = Path(source), os.fspath(source)
        if path.is_char_device():
            return _feed(cv2.VideoCapture(name, cv2.CAP_V4L2), name, live)
        if not path.exists() or path.is_dir():
            raise ImageError(f"{name}: no such video file. Give a camera by its number, and stills in a list")
        return _feed(cv2.VideoCapture(ffmpeg_name(path), cv2.CAP_FFMPEG), name, bool(live), file=path)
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


def _feed(
    capture: cv2.VideoCapture,
    name: str,
    live: bool | None,
    *,
    owned: bool = True,
    remote: bool = False,
    file: Path | None = None,
) -> Feed:
    if not capture.isOpened():
        raise ImageError(f"{name}: cannot be opened as a video; it is damaged, absent, busy or not a video")
    # Phones store portrait video on its side, and not every OpenCV release turns it back unasked.
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    turn = round(capture.get(cv2.CAP_PROP_ORIENTATION_META)) % 360
    turn = turn if turn in (90, 180, 270) else 0
    across, down = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    shape = across / down if across > 0 and down > 0 else 1.0
    count, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    live = count <= 0 if live is None else live
    if not 0 < rate < 1000:  # Browsers' recordings state their clock in place of a rate.
        count, rate = 0, ASSUMED_RATE
    # An AVI that was written to a pipe states a billion frames.
    length = 0 if file and file.is_file() and count > file.stat().st_size else max(int(count), 0)

    def packets() -> Iterator[Read]:
        if file and file.is_file():
            raw = cv2.VideoCapture(ffmpeg_name(file), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
            yield from _reads(raw, FAILED_READS_AT_END, length)

    theora = capture.get(cv2.CAP_PROP_FOURCC) == int.from_bytes(b"theo", "little")
    framing = cache(partial(check_framing, file))
    timeline = None if live else Timeline(name, rate, length or None, packets, framing, omits_repeats=theora)

    def frames() -> Frames:
        try:
            yield from _recording(capture, timeline, remote) if timeline else _camera(capture, name)
        finally:
            if owned:
                capture.release()

    return Feed(frames(), live, name, True, (1.0, shape) if turn % 180 else (shape, 1.0), turn, timeline)


def _reads(capture: cv2.VideoCapture, patience: int, length: int = 0) -> Iterator[Read]:
    failures = 0
    while failures < patience + min(max(length, 0), MOST_LOST):
        found, image = capture.read()
        if found:
            yield Read(image, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, failures)
            length -= failures + 1
        failures = 0 if found else failures + 1


def _camera(capture: cv2.VideoCapture, name: str) -> Frames:
    # Few tries, since each may wait for the driver's timeout.
    for number, read in enumerate(_reads(capture, patience=3)):
        yield Frame(read.image, number, time.monotonic())
    raise ImageError(f"{name}: stopped sending frames")


def _recording(capture: cv2.VideoCapture, timeline: Timeline, remote: bool) -> Frames:
    # Over a network, too, each try may wait for a timeout.
    frames = timeline.frames(_reads(capture, FAILED_READS_AT_END, 0 if remote else timeline.length or 0))
    if (first := next(frames, None)) is None:
        raise ImageError(
            f"{timeline.name}: holds no frame that can be decoded; it is damaged or of an unknown codec"
        )
    yield first
    yield from frames


def _timed(items: Iterable[Any], live: bool) -> Frames:
    for number, item in enumerate(items):
        if isinstance(item, tuple) and len(item) == 2 and isinstance(item[1], numbers.Real):
            yield Frame(item[0], number, float(item[1]))
        else:
            yield Frame(item, number, time.monotonic() if live else number / ASSUMED_RATE)
