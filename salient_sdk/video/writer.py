"""Writes frames as an MP4 file."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import SalientError
from salient_sdk.files import atomic_write
from salient_sdk.video.sources import ffmpeg_name


def write_video(path: Path, frames: Iterable[NDArray[np.uint8]], rate: float) -> None:
    """Writes RGB (H, W, 3) frames of one size. `path` appears only when all of them are in it."""
    failure = SalientError(f"{path}: cannot write the video; is the disk full or the folder read-only?")
    with atomic_write(path) as temporary:
        name, writer, count = ffmpeg_name(temporary), cv2.VideoWriter(), 0
        try:
            for count, frame in enumerate(frames, start=1):
                # MPEG-4 part 2, since OpenCV's wheels have no H.264 encoder.
                codec, size = cv2.VideoWriter.fourcc(*"mp4v"), (frame.shape[1], frame.shape[0])
                if count == 1 and not writer.open(name, cv2.CAP_FFMPEG, codec, rate, size):
                    raise failure
                writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
        # OpenCV does not report a write that failed.
        if cv2.VideoCapture(name, cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) != count:
            raise failure
