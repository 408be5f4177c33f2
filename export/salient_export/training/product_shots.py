"""Made-up shop photos: one thing on a plain backdrop. The data sets have few, and none of a printed product."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


def product_shot(random: np.random.Generator, image: Pixels, subject: Pixels | None) -> tuple[Pixels, Pixels]:
    """Sets a photo's `subject` (H, W), or else the photo as the print on a shape, on a backdrop.

    Returns the picture and the product's opacity, both of the photo's size.
    """
    height, width = image.shape[:2]
    whole = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    if subject is None:
        subject, sides, tilt = _shape(random, width, height), random.uniform(0.35, 0.85, 2), 0.05
    else:
        sides, tilt = np.full(2, random.uniform(0.65, 1)), 0.01
    start = (1 - sides) * random.uniform(0.25, 0.75, 2)
    corners = whole * sides + (start + random.normal(0, tilt, (4, 2)) * random.integers(2)) * (width, height)
    place = cv2.getPerspectiveTransform(whole, corners.astype(np.float32))
    product = cv2.warpPerspective(image, place, (width, height), borderMode=cv2.BORDER_REPLICATE).astype(
        np.float32
    )
    opacity = np.asarray(cv2.warpPerspective(subject, place, (width, height)), np.uint8)
    if random.random() < 0.25:  # Pale on pale.
        product = 245 - (255 - product) * random.uniform(0.2, 0.6)

    alpha = opacity.astype(np.float32) / 255
    shift = np.array([[1, 0, random.normal(0, 0.02 * width)], [0, 1, random.uniform(0, 0.04 * height)]])
    shadow = cv2.blur(cv2.warpAffine(alpha, shift, (width, height)), (int(random.integers(3, 25)),) * 2)
    backdrop = _backdrop(random, width, height) * (1 - max(random.uniform(-0.3, 0.5), 0) * shadow[..., None])
    return (backdrop + (product - backdrop) * alpha[..., None]).clip(0, 255).astype(np.uint8), opacity


def _shape(random: np.random.Generator, width: int, height: int) -> Pixels:
    """A cover, a card with round corners, or a disc."""
    x, y = np.abs(np.linspace(-1.02, 1.02, width)), np.abs(np.linspace(-1.02, 1.02, height))[:, None]
    power = random.choice([2, 8, 200, 200])
    return (x**power + y**power < 1).astype(np.uint8) * np.uint8(255)


def _backdrop(random: np.random.Generator, width: int, height: int) -> NDArray[np.float32]:
    colours = (np.full(3, 255.0), np.full(3, random.uniform(150, 250)), random.uniform(20, 255, 3))
    colour = colours[random.choice(3, p=(0.45, 0.35, 0.2))]
    corners = colour * (1 - random.uniform(0, 0.25, (2, 2, 1)) * random.integers(2))
    return np.asarray(cv2.resize(corners.astype(np.float32), (width, height)), np.float32)
