"""Writes new pictures for a clip as an MP4 that browsers play, with the clip's own sound and times."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from salient_sdk.errors import ImageError
from salient_sdk.video.sound import Sound
from salient_sdk.video.sources import ffmpeg_name

ENCODER = {"preset": "veryfast", "crf": "20"}
"""The settings of x264."""

# FFmpeg's numbers for the range and the matrix of colours.
LIMITED_RANGE, FULL_RANGE = 1, 2
RGB, BT709, UNSPECIFIED, BT601 = 0, 1, 2, 6


@contextmanager
def open_clip(path: Path) -> Iterator[tuple[Any, Any]]:
    """PyAV's container, and the video stream of it that OpenCV reads too. Its errors name the file."""
    if not path.is_file():
        raise ImageError(f"{path}: is read more than once, so it cannot be a pipe. Save it as a file")
    try:
        with _open(ffmpeg_name(path)) as container:
            yield container, container.streams.video[0]
    except av.FFmpegError as error:
        if isinstance(error, OSError):  # A full disk, most likely.
            raise
        raise ImageError(f"{path}: cannot be converted to MP4: {error.strerror}") from error


def _open(name: str) -> Any:
    try:
        return av.open(name)
    except UnicodeDecodeError:  # A title in Latin-1. The newest PyAV minds none, and has no such argument.
        lenient: dict[str, Any] = {"metadata_errors": "replace"}
        return av.open(name, **lenient)


class Writer:
    """Takes the frames of one video. `write_video` makes it."""

    def __init__(self, output: Any, source: Any, picture: Any, rate: float, threads: int) -> None:
        self._output, self._picture = output, picture
        self._tick = Fraction(picture.time_base.numerator, picture.time_base.denominator)
        start = Fraction(source.start_time or 0, av.time_base)
        # Frames count their time from the first picture, and the sound may begin before that.
        self._delay = max(float((picture.start_time or 0) * self._tick - start), 0)
        self._stream = output.add_stream("libx264", Fraction(rate).limit_denominator(1001), ENCODER)
        self._encoder = self._stream.codec_context
        self._encoder.pix_fmt, self._encoder.time_base = "yuv420p", self._tick
        self._encoder.thread_type, self._encoder.thread_count = "FRAME", threads * 3 // 2  # As x264 would.
        self._sound = Sound(source, output, start)
        self._converter = VideoReformatter()
        self._pts = -1

    def write_rgb(self, pixels: NDArray[np.uint8], seconds: float) -> None:
        """Adds uint8 (H, W, 3). An odd side grows by a pixel, since 4:2:0 has no odd sizes."""
        height, width = pixels.shape[:2]
        if width % 2 or height % 2:
            pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        width, height = (self._encoder.width, self._encoder.height) if self._pts >= 0 else pixels.shape[1::-1]
        frame = self._converter.reformat(
            av.VideoFrame.from_ndarray(pixels, "rgb24"),
            width,
            height,
            "yuv420p",
            dst_colorspace="ITU709",
            src_color_range=FULL_RANGE,
            dst_color_range=LIMITED_RANGE,
        )
        self.write(frame, seconds, BT709)

    def write(self, frame: av.VideoFrame, seconds: float, matrix: int) -> None:
        """Adds a frame in yuv420p of limited range, whose colours were made with `matrix`."""
        if self._pts < 0:
            encoder, original = self._encoder, self._picture.codec_context
            encoder.width, encoder.height = frame.width, frame.height
            encoder.color_range, encoder.colorspace = LIMITED_RANGE, matrix
            if original is not None:  # So that a phone's HDR video is still shown as one.
                encoder.color_primaries, encoder.color_trc = original.color_primaries, original.color_trc
        self._pts = max(round((seconds + self._delay) / self._tick), self._pts + 1)
        frame.pts, frame.time_base = self._pts, self._tick
        packets = self._stream.encode(frame)
        self._output.mux(packets)
        if packets:
            self._sound.write_until(float(packets[-1].dts * packets[-1].time_base))

    def finish(self) -> None:
        self._output.mux(self._stream.encode(None))
        self._sound.write_until(math.inf)


@contextmanager
def write_video(path: Path, source: Path, rate: float, threads: int) -> Iterator[Writer]:
    """H.264 at `path`, for frames of `source`, which has about `rate` a second. No metadata is copied."""
    with (
        open_clip(source) as (container, picture),
        av.open(str(path.absolute()), "w", "mp4", container_options={"movflags": "+faststart"}) as output,
    ):
        writer = Writer(output, container, picture, rate, threads)
        yield writer
        writer.finish()
