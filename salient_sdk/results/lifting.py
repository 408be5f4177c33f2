"""Lifts logits from a grid of the network to the pixels of the photo."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.apps import edges
from salient_sdk.images import Picture
from salient_sdk.images.geometry import Box, Size, cells, sample, scaled, shape, slices, tiles
from salient_sdk.lazy import LazyAttributes, lazy
from salient_sdk.preprocess import resize

FOLLOW_EDGES_ABOVE = 1_000_000
"""In a photo of more pixels a grid cell is plain to see, so masks follow the photo's edges."""

NEGLIGIBLE = 0.02
TILE = 192

Logits = NDArray[np.float32]


class Lifter(LazyAttributes):
    """Lifts the grids of one picture."""

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.size: Size = (picture.width, picture.height)
        self.whole: Box = (0, 0, *self.size)
        self._large = picture.width * picture.height > FOLLOW_EDGES_ABOVE

    def mask(self, logits: Logits, box: Box) -> NDArray[np.bool_]:
        """Where the logits are positive, inside `box`."""
        if not self._large:
            return sample(logits, self.size, box) > 0
        return _assemble(self._following(logits, box, 0), box, lambda part: part > 0, np.bool_)

    def probability(self, logits: Logits) -> NDArray[np.float32]:
        """The sigmoid of the logits, over the whole image."""
        if not self._large:
            return edges.sigmoid(sample(logits, self.size, self.whole))
        parts = self._following(logits, self.whole, math.inf)
        return _assemble(parts, self.whole, edges.sigmoid, np.float32)

    def smooth_mask(self, logits: Logits) -> tuple[NDArray[np.bool_], Box]:
        """Where the logits are positive, whatever the photo shows, and a box that holds all of that."""
        x, y, columns, rows = cv2.boundingRect((logits > 0).view(np.uint8))
        grid = logits.shape[::-1]
        box = cells((x - 1, y - 1, x + columns + 1, y + rows + 1), (grid[0], grid[1]), self.size[::-1])
        parts = ((tile, sample(logits, self.size, tile)) for tile in tiles(box, 4 * TILE))
        return _assemble(parts, box, lambda part: part > 0, np.bool_), box

    @lazy
    def _guide(self) -> NDArray[np.uint8]:
        return resize(self.picture.pixels, scaled(self.size, edges.GUIDE_PIXELS))

    def _following(self, logits: Logits, box: Box, settled: float) -> Iterator[tuple[Box, Logits]]:
        """Tiles of logits with the photo's evidence. One all beyond +-`settled` is a single number."""
        rows, columns = self._guide.shape[:2]
        window = cells(box, self.size, (rows, columns), margin=edges.REACH)
        planes = np.zeros((4, rows, columns), np.float32)
        coarse = sample(logits, (columns, rows), window)
        planes[(..., *slices(window))] = edges.fit(coarse, self._guide[slices(window)])
        least, most = edges.bounds(planes)

        def lift(tile: Box) -> Logits:
            prior = logits[slices(cells(tile, self.size, logits.shape, margin=1))]
            near = slices(cells(tile, self.size, (rows, columns), margin=1))
            low, high = least[near].min(), most[near].max()
            if prior.min() + low > settled or prior.max() + high < -settled:
                return prior[:1, :1] + (low if prior.min() + low > settled else high)
            values = sample(logits, self.size, tile)
            if max(-low, high) > NEGLIGIBLE:
                values += edges.apply(sample(planes, self.size, tile), self.picture.pixels[slices(tile)])
            return values

        return ((tile, lift(tile)) for tile in tiles(box, TILE))


def _assemble(
    parts: Iterator[tuple[Box, Logits]], box: Box, convert: Callable[[Logits], NDArray[Any]], dtype: type
) -> NDArray[Any]:
    result: NDArray[Any] = np.empty(shape(box), dtype)
    for tile, logits in parts:
        result[slices(tile, box)] = convert(logits)
    return result
