"""Boxes in pixels, and bilinear sampling of a grid that covers the image."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

Box = tuple[int, int, int, int]
"""x0, y0, x1, y1, ends exclusive."""

Size = tuple[int, int]
"""Width and height."""

SMALL = 600_000
"""Up to so many pixels, a float array of the whole image is cheap."""


def slices(box: Box, within: Box = (0, 0, 0, 0)) -> tuple[slice, slice]:
    """The rows and columns of `box` in an array that starts at the corner of `within`."""
    return slice(box[1] - within[1], box[3] - within[1]), slice(box[0] - within[0], box[2] - within[0])


def shape(box: Box) -> tuple[int, int]:
    """The shape of an array that covers `box`."""
    return box[3] - box[1], box[2] - box[0]


def overlap(a: Box, b: Box) -> Box | None:
    """What two boxes share, if anything."""
    x0, y0, x1, y1 = max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
    return (x0, y0, x1, y1) if x0 < x1 and y0 < y1 else None


def pixel_box(shares: Iterable[float], size: Size) -> Box:
    """A box given in 0..1 as whole pixels of the image, and at least one."""
    width, height = size
    left, top, right, bottom = map(float, shares)
    x0, y0 = min(max(round(left * width), 0), width - 1), min(max(round(top * height), 0), height - 1)
    x1, y1 = min(max(round(right * width), x0 + 1), width), min(max(round(bottom * height), y0 + 1), height)
    return x0, y0, x1, y1


def scaled(size: Size, pixels: int) -> Size:
    """The size of the same proportions that has about so many pixels."""
    scale = math.sqrt(pixels / (size[0] * size[1]))
    return math.ceil(size[0] * scale), math.ceil(size[1] * scale)


def at_most(size: Size, pixels: int) -> Size:
    """`scaled`, but never larger."""
    return size if size[0] * size[1] <= pixels else scaled(size, pixels)


def tiles(box: Box, side: int) -> Iterator[Box]:
    """Cuts a box into squares, so that float temporaries stay small however large the photo is."""
    for y in range(box[1], box[3], side):
        for x in range(box[0], box[2], side):
            yield x, y, min(x + side, box[2]), min(y + side, box[3])


def sample(grid: NDArray[np.float32], size: Size, box: Box) -> NDArray[np.float32]:
    """`cv2.resize(grid, size)` inside `box` alone. The grid is (..., h, w)."""
    # OpenCV scales a whole small image in less time than NumPy takes for a part of it.
    if grid.ndim == 2 and (
        box == (0, 0, *size) or size[0] * size[1] <= min(8 * math.prod(shape(box)), SMALL)
    ):
        return np.asarray(cv2.resize(grid, size), np.float32)[slices(box)]
    top, down = _taps(box[1], box[3], size[1], grid.shape[-2])
    left, across = _taps(box[0], box[2], size[0], grid.shape[-1])
    # One spare row: past the end it repeats the last, as do the columns.
    rows = grid.take(np.arange(top[0], top[-1] + 2), axis=-2, mode="clip")
    wide = rows.take(left, axis=-1)
    wide += (rows.take(left + 1, axis=-1, mode="clip") - wide) * across
    top -= top[0]
    result = (wide[..., 1:, :] - wide[..., :-1, :]).take(top, axis=-2)
    result *= down[:, None]
    result += wide.take(top, axis=-2)
    return result


def cells(box: Box, size: Size, grid: tuple[int, ...], margin: int = 0) -> Box:
    """The cells of a grid of shape (h, w) that `box` touches, with a margin, clipped to the grid."""
    rows, columns = grid
    return (
        max(box[0] * columns // size[0] - margin, 0),
        max(box[1] * rows // size[1] - margin, 0),
        min(-(-box[2] * columns // size[0]) + margin, columns),
        min(-(-box[3] * rows // size[1]) + margin, rows),
    )


def _taps(start: int, stop: int, pixels: int, count: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    position = np.maximum(np.arange(start + 0.5, stop) * (count / pixels) - 0.5, 0)
    before = position.astype(np.intp)
    return before, (position - before).astype(np.float32)
