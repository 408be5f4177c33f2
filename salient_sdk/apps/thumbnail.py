"""A crop at an exact size."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral

import numpy as np
from PIL import Image

from salient_sdk.errors import SalientError
from salient_sdk.images import Picture
from salient_sdk.images.colour import changes_colours
from salient_sdk.images.geometry import Box, slices

MAX_SIDE = 16384


def thumbnail(picture: Picture, crop: Callable[[float], Box], size: tuple[int, int]) -> Image.Image:
    """RGB of `size`, with the photo's colour profile and dpi, and no other metadata."""
    if np.shape(size) != (2,) or not all(
        isinstance(side, Integral) and 1 <= side <= MAX_SIDE for side in size
    ):
        raise SalientError(f"Expected a size (width, height) of 1 to {MAX_SIDE} pixels a side, got {size!r}.")
    width, height = int(size[0]), int(size[1])
    x0, y0, x1, y1 = box = crop(width / height)
    across, down = picture.preview.shape[1] / picture.width, picture.preview.shape[0] / picture.height
    if across < 1 and (x1 - x0) * across >= 1.5 * width and not changes_colours(picture.profile):
        # The preview has detail to spare, so a large JPEG need not be decoded in full.
        rows, columns = picture.preview.shape[:2]
        part = (x0 * across, y0 * down, min(x1 * across, columns), min(y1 * down, rows))
        image = Image.fromarray(picture.preview).resize((width, height), Image.Resampling.LANCZOS, part)
    else:
        image = Image.fromarray(picture.pixels[slices(box)])
        image = image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    return picture.tag(image)
