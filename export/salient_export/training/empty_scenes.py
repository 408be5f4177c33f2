"""Made-up pictures with nothing in them. Every real training image has an object, so the heads would invent one."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray


def empty_scene(random: np.random.Generator, size: tuple[int, int]) -> NDArray[np.uint8]:
    """A flat colour, a gradient, noise of some grain or a repeating pattern: RGB uint8 of `size` (width, height)."""
    width, height = size
    kind = random.integers(6)
    channels = random.choice([1, 3])
    if kind == 0:
        shade = np.full((1, 1, 1), random.integers(2), np.float32)
    elif kind == 1:
        shade = random.random((2, 2, 1), np.float32)
    elif kind in (2, 3):
        grain = np.exp(random.uniform(0, 2.8)) if kind == 2 else 1
        shade = random.random((int(height / grain), int(width / grain), channels), np.float32)
    elif kind == 4:
        tile = random.random((*random.integers(2, 9, 2), channels), np.float32)
        shade = np.tile(tile, (*random.integers(5, 24, 2), 1))
    else:
        shade = _waves(random, width, height)
    smooth = kind == 1 or random.integers(2)
    scaled = cv2.resize(shade, size, interpolation=cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)
    dark, light = (np.zeros(3), np.full(3, 255)) if random.random() < 0.35 else random.uniform(0, 255, (2, 3))
    image = dark.astype(np.float32) + scaled.reshape(height, width, -1) * (light - dark).astype(np.float32)
    sensor = random.standard_normal((height, width, 1), np.float32) * float(random.choice([0, 0, 3, 10]))
    return (image + sensor).clip(0, 255).astype(np.uint8)


def _waves(random: np.random.Generator, width: int, height: int) -> NDArray[np.float32]:
    """Stripes, checks or dots."""
    angle = random.choice([0, np.pi / 2, random.uniform(0, np.pi)])
    y, x = np.ogrid[:height, :width]
    step = 2 * np.pi / random.uniform(4, max(min(width, height) / 4, 5))
    along = np.sin((step * (x * np.cos(angle) + y * np.sin(angle))).astype(np.float32))
    across = np.sin((step * (y * np.cos(angle) - x * np.sin(angle))).astype(np.float32))
    pattern = (along, along * across, along + across - 1)[random.integers(3)]
    return (pattern * random.choice([0.5, 10]) + 0.5).clip(0, 1).astype(np.float32)[..., None]
