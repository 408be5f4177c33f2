"""Objects while they are being labelled, and the geometry that decides which to keep."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

SMALLEST_SHARE, LARGEST_SHARE = 0.0004, 0.25
BACKDROPS = ("bed", "couch", "dining table")
BACKDROP_SHARE = 0.1


@dataclass(frozen=True)
class Shape:
    """An object's mask and COCO name. Training ignores a `doubtful` one: it is neither object nor background."""

    mask: Mask
    label: str | None = None
    doubtful: bool = False

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def is_backdrop(self) -> bool:
        """Who looks at a large table looks at what lies on it."""
        return self.label in BACKDROPS and self.area > BACKDROP_SHARE * self.mask.size

    def share_in(self, other: Mask) -> float:
        return np.count_nonzero(self.mask & other) / max(self.area, 1)


def union(shapes: Iterable[Shape], size: tuple[int, ...]) -> Mask:
    """All pixels of the shapes, in a picture of `size` (height, width)."""
    covered = np.zeros(size, bool)
    for shape in shapes:
        covered |= shape.mask
    return covered


def is_whole_object(mask: Mask) -> bool:
    """Walls and floors are large, reach several edges, or wind around other things."""
    area = int(np.count_nonzero(mask))
    if not SMALLEST_SHARE * mask.size <= area < LARGEST_SHARE * mask.size:
        return False
    edges = sum(bool(side.any()) for side in (mask[:2], mask[-2:], mask[:, :2], mask[:, -2:]))
    return edges <= 1 and 2 * area >= cv2.contourArea(cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))))
