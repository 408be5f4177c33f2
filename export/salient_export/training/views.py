"""Augmentation: a random view of an image, applied alike to its pixels and its labels."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.preprocess import resize


@dataclass(frozen=True)
class View:
    """A window x0, y0, x1, y1 in pixels, which may reach past the image, shown at `size` (width, height)."""

    window: tuple[int, int, int, int]
    size: tuple[int, int]
    flip: bool

    def image(self, pixels: NDArray[np.uint8], border: int) -> NDArray[np.uint8]:
        """RGB uint8 (H, W, 3) as the network is to see it."""
        x0, y0, x1, y1 = self.window
        # A flat frame on all sides would make the photo a print on a backdrop, which is a subject of its own.
        framed = x1 - x0 > pixels.shape[1] and y1 - y0 > pixels.shape[0]
        return self._flipped(resize(self._cut(pixels, None if framed else border), self.size))

    def shares(self, mask: NDArray[np.bool_], stride: int) -> NDArray[np.uint8]:
        """How much of each cell a mask covers, 0..255."""
        return self.values(mask.view(np.uint8) * np.uint8(255), (mask.shape[1], mask.shape[0]), stride)

    def values(self, grey: NDArray[np.uint8], image_size: tuple[int, int], stride: int) -> NDArray[np.uint8]:
        """The mean in each cell of a map that covers the image, at whatever size."""
        full = cv2.resize(self._cut(np.asarray(cv2.resize(grey, image_size)), 0), self.size)
        return self._flipped(np.asarray(cv2.resize(full, self.grid(stride), interpolation=cv2.INTER_AREA)))

    def indices(self, labels: NDArray[np.uint8], stride: int, border: int) -> NDArray[np.uint8]:
        """The label at the centre of each cell."""
        cut = self._cut(labels, border)
        return self._flipped(
            np.asarray(cv2.resize(cut, self.grid(stride), interpolation=cv2.INTER_NEAREST_EXACT))
        )

    def points(self, xy: NDArray[np.float32]) -> NDArray[np.float32]:
        """(N, 2) in pixels -> shares of the view, 0..1 inside it."""
        start, end = np.array(self.window, np.float32).reshape(2, 2)
        shares = (xy - start) / (end - start)
        if self.flip:
            shares[:, 0] = 1 - shares[:, 0]
        return shares

    def boxes(self, boxes: NDArray[np.float32]) -> NDArray[np.float32]:
        """(N, 4) in pixels -> shares of the view, cut to it."""
        return np.sort(self.points(boxes.reshape(-1, 2)).reshape(-1, 2, 2), axis=1).reshape(-1, 4).clip(0, 1)

    def grid(self, stride: int) -> tuple[int, int]:
        """(columns, rows) at that stride."""
        return self.size[0] // stride, self.size[1] // stride

    def _cut(self, array: NDArray[np.uint8], border: int | None) -> NDArray[np.uint8]:
        x0, y0, x1, y1 = self.window
        margins = (max(-y0, 0), max(y1 - array.shape[0], 0), max(-x0, 0), max(x1 - array.shape[1], 0))
        inside = array[max(y0, 0) : y1, max(x0, 0) : x1]
        kind = cv2.BORDER_REPLICATE if border is None else cv2.BORDER_CONSTANT
        return np.asarray(cv2.copyMakeBorder(inside, *margins, kind, value=(border or 0,) * 3))

    def _flipped(self, array: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return np.asarray(cv2.flip(array, 1)) if self.flip else array


def random_view(
    random: np.random.Generator, width: int, height: int, size: tuple[int, int], zoom: tuple[float, float]
) -> View:
    """A view of roughly the proportions of `size`, whose sides are a share of the image's within `zoom`."""
    stretch = np.clip(width / height * size[1] / size[0], 0.85, 1.18) * math.exp(random.uniform(-0.1, 0.1))
    aspect = size[0] / size[1] * stretch
    across = min(width, height * aspect) * random.uniform(*zoom)
    sides = np.maximum(np.round([across, across / aspect]), 1).astype(int)
    start = np.round((np.array([width, height]) - sides) * random.random(2)).astype(int)
    x0, y0, x1, y1 = np.concatenate([start, start + sides]).tolist()
    return View((x0, y0, x1, y1), size, bool(random.integers(2)))


def jitter_colour(
    random: np.random.Generator, image: NDArray[np.uint8], strength: float
) -> NDArray[np.uint8]:
    """Changes saturation, white balance, contrast and brightness with one matrix."""
    saturation = 0 if random.random() < 0.05 * strength else 1 + strength * random.uniform(-0.4, 0.4)
    matrix = saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114])
    gain = np.exp(strength * (random.uniform(-0.3, 0.3) + random.uniform(-0.08, 0.08, 3)))
    offset = 110 * (1 - gain.mean()) + strength * random.uniform(-25, 25)
    return np.asarray(cv2.transform(image, np.column_stack([gain[:, None] * matrix, np.full(3, offset)])))
