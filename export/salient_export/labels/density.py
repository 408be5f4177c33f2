"""The saliency map of a set of fixations."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

SIGMA = 19 / 640
"""About one degree of visual angle, as a share of the longer side: OSIE's 24 pixels at 800x600."""


def density_map(
    xy: NDArray[np.floating], width: int, height: int, sigma: float | None = None
) -> NDArray[np.float32]:
    """A Gaussian on each fixation, summed: float32 (height, width) with its peak at 1, or all 0.

    Args:
        xy: (N, 2) in pixels of this map, in which pixel i covers i to i + 1. Scale them for a smaller map.
        sigma: In pixels of this map; `SIGMA` times the longer side by default.
    """
    sigma = SIGMA * max(width, height) if sigma is None else sigma
    points = np.asarray(xy, np.float32).reshape(-1, 2)
    # A Gaussian is separable, so the sum is one matrix product, and exact between the pixels of a coarse map.
    density = _profiles(points[:, 1], height, sigma).T @ _profiles(points[:, 0], width, sigma)
    peak = density.max()
    return density / peak if peak > 0 else density


def _profiles(centres: NDArray[np.float32], length: int, sigma: float) -> NDArray[np.float32]:
    distance = np.abs(np.arange(length, dtype=np.float32) + 0.5 - centres[:, None]) / np.float32(sigma)
    # Cutting the tails keeps denormal numbers, which are very slow, out of the product.
    return (np.exp(-0.5 * np.minimum(distance, 6) ** 2) * (distance < 6)).astype(np.float32)
