"""Chooses what to keep when a photo has to change its proportions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import SalientError
from salient_sdk.results.geometry import Box, Size, cells, slices

if TYPE_CHECKING:
    from salient_sdk.results import RankedObject

GRID = 128
"""Crops are chosen on a square grid of this side, stretched over the image."""

OBJECT_WEIGHT = 0.1
"""What keeping the first object whole is worth, where all of the attention is worth 1."""

HEAD_WEIGHT = 0.1
"""The same for the head of the first object, if it is a person."""

DECAY = 0.3
"""What is left of both with each rank."""

CENTRING = 0.03
"""The cost of having what is kept at the edge of the frame and not in its middle."""

Span = tuple[float, float, float, float]


class Interest:
    """Where the attention, the ranked objects and their heads are. It reads no mask and no pixel."""

    def __init__(self, size: Size, gaze: NDArray[np.float32] | None, objects: Sequence[RankedObject]) -> None:
        self._size = size
        density = (
            np.zeros((GRID, GRID)) if gaze is None else cv2.resize(gaze, (GRID, GRID)).astype(np.float64)
        )
        density /= max(density.sum(), 1e-12)
        self._keep: list[tuple[Span, float]] = []
        for obj in objects:
            share = DECAY ** (obj.rank - 1)
            self._keep.append((obj.box, OBJECT_WEIGHT * share))
            if obj.label == "person":
                self._keep.append((_head(obj.box, density, size), HEAD_WEIGHT * share))
        self._first = objects[0].box if objects else None
        self._density = density

    def crop(self, aspect: float) -> Box:
        if not (isinstance(aspect, Real) and 0 < float(aspect) < math.inf):
            raise SalientError(
                f"Expected a positive aspect (width over height) such as 16 / 9, got {aspect!r}."
            )
        width, height = self._size
        if width > height * aspect:
            columns = max(round(height * float(aspect)), 1)
            x = self._place(0, columns)
            return x, 0, x + columns, height
        rows = min(max(round(width / float(aspect)), 1), height)
        y = self._place(1, rows)
        return 0, y, width, y + rows

    def focal_point(self) -> tuple[float, float]:
        """The densest attention on the first object, or anywhere if there is none."""
        box = self._first or (0, 0, *self._size)
        x, y = _peak(self._density, box, self._size)
        return round(x / self._size[0], 4), round(y / self._size[1], 4)

    def _place(self, axis: int, length: int) -> int:
        """The start of the best window of `length` pixels along x (axis 0) or y (axis 1)."""
        extent = self._size[axis]
        starts = np.linspace(0, extent - length, 4 * GRID + 1).round()
        ends = starts + length
        edges = np.linspace(0, extent, GRID + 1)

        def within(values: NDArray[np.float64]) -> NDArray[np.float64]:
            total = np.concatenate([[0], np.cumsum(values)])
            return np.interp(ends, edges, total) - np.interp(starts, edges, total)

        profile = self._density.sum(axis=axis)
        worth = within(profile)
        moment = within(profile * (edges[:-1] + edges[1:]) / 2)
        for span, weight in self._keep:
            low, high = span[axis], span[axis + 2]
            if high - low > length:
                continue  # It is cut wherever the window lies, so attention alone says where.
            first, last = np.maximum(starts, low), np.minimum(ends, high)
            # Half of an object is worth much less than half of the whole.
            kept = weight * ((last - first).clip(0) / (high - low)) ** 4
            worth += kept
            moment += kept * (first + last) / 2
        off_centre = np.abs(moment - worth * (starts + ends) / 2) / (length / 2)
        # With nothing to go by, the middle wins.
        score = worth - CENTRING * off_centre - 1e-6 * np.abs(starts + ends - extent) / extent
        return int(starts[score.argmax()])


def _peak(density: NDArray[np.float64], box: Box, size: Size) -> tuple[float, float]:
    """The middle of the densest attention inside a box, in pixels."""
    window = cells(box, size, density.shape)
    values = density[slices(window)]
    # The middle of the summit is steadier than its highest cell, and is the box's middle on flat ground.
    _, parts, _, middles = cv2.connectedComponentsWithStats((values >= 0.7 * values.max()).view(np.uint8))
    column, row = middles[parts.flat[values.argmax()]]
    x, y = (window[0] + column + 0.5) * size[0] / GRID, (window[1] + row + 0.5) * size[1] / GRID
    return float(np.clip(x, box[0], box[2])), float(np.clip(y, box[1], box[3]))


def _head(box: Box, density: NDArray[np.float64], size: Size) -> Span:
    """A person's likely head: from the top of the box to past the face, which draws the gaze."""
    x0, y0, x1, y1 = box
    x, y = _peak(density, (x0, y0, x1, y0 + max((y1 - y0) // 2, 1)), size)
    side = max(min(1.6 * (y - y0), x1 - x0), (y1 - y0) / 8, 1)
    return max(x - side / 2, x0), max(y0 - side / 10, 0), min(x + side / 2, x1), y0 + side
