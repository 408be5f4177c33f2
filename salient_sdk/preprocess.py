"""Scales a photo to the network's input. Training and inference share it."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

STRIDE = 32
"""Input sides are multiples of the trunk's coarsest stride."""


def side_limits(pixels: int) -> tuple[int, int]:
    """The shortest and the longest side that `input_size` gives for a budget of `pixels`."""
    return 2 * STRIDE, STRIDE * math.ceil(3 * math.sqrt(pixels) / STRIDE)


def input_size(width: int, height: int, pixels: int) -> tuple[int, int]:
    """The (width, height) of about `pixels` pixels that keeps the photo's proportions, up to 9:1."""
    scale = math.sqrt(pixels / (width * height))
    shortest, longest = side_limits(pixels)
    columns, rows = (
        min(max(STRIDE * round(side * scale / STRIDE), shortest), longest) for side in (width, height)
    )
    return columns, rows


def resize(image: NDArray[np.uint8], size: tuple[int, int]) -> NDArray[np.uint8]:
    """Scales uint8 (H, W, 3) to `size` (width, height) without aliasing."""
    # Only a box filter of exactly two is vectorised. Other whole numbers are still faster than fractions.
    while (
        image.shape[1] >= 2 * size[0]
        and image.shape[0] >= 2 * size[1]
        and not (image.shape[0] | image.shape[1]) % 2
    ):
        image = np.asarray(cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    across, down = max(image.shape[1] // size[0], 1), max(image.shape[0] // size[1], 1)
    if across > 1 or down > 1:
        reduced = (image.shape[1] // across, image.shape[0] // down)
        image = np.asarray(cv2.resize(image, reduced, interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_LINEAR))


def network_input(image: NDArray[np.uint8], pixels: int) -> NDArray[np.uint8]:
    """Turns RGB uint8 (H, W, 3) into the graph's `image` input, uint8 (1, h, w, 3)."""
    return resize(image, input_size(image.shape[1], image.shape[0], pixels))[None]
