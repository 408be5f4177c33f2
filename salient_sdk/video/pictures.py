"""Makes a `Picture` of a frame, with no work at full size until someone reads its pixels."""

from __future__ import annotations

from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import TooLargeError
from salient_sdk.images import Picture
from salient_sdk.images.geometry import Size
from salient_sdk.predictor import Predictor
from salient_sdk.preprocess import input_size, resize
from salient_sdk.video.sources import Feed


def is_captured(feed: Feed, image: Any) -> bool:
    """Whether `image` is a BGR array of our own. A caller's capture may be set to give grey or depth."""
    return feed.captured and image.dtype == np.uint8 and image.shape[2:] == (3,)


def square_size(feed: Feed, image: NDArray[np.uint8]) -> Size:
    """The size of a captured frame once its pixels are square."""
    return max(round(image.shape[1] * feed.stretch[0]), 1), max(round(image.shape[0] * feed.stretch[1]), 1)


def frame_picture(predictor: Predictor, feed: Feed, image: Any, channels: str) -> Picture:
    """Copies what is not ours, so that the source may reuse its buffer afterwards."""
    if not is_captured(feed, image):
        picture = predictor.load(image, channels="bgr" if feed.captured else channels)
        picture.source = picture.source or feed.name
        return picture
    width, height = size = square_size(feed, image)
    if width * height > predictor.max_pixels:
        raise TooLargeError(
            f"{feed.name}: its frames have {width}x{height} pixels, more than max_pixels={predictor.max_pixels:,}."
        )
    small = input_size(width, height, predictor.bundle.preset(predictor.preset).pixels)
    if small[0] >= width or small[1] >= height:
        pixels = _pixels(image, size)
        return Picture(size, pixels, pixels, source=feed.name)
    return Picture(size, _pixels(image, small), partial(_pixels, image, size), source=feed.name)


def _pixels(bgr: NDArray[np.uint8], size: Size) -> NDArray[np.uint8]:
    return np.asarray(cv2.cvtColor(bgr if bgr.shape[1::-1] == size else resize(bgr, size), cv2.COLOR_BGR2RGB))
