"""Salient region maps (He and Pugeault, section III)."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray


def quantize(density: NDArray[np.floating], levels: int) -> NDArray[np.uint8]:
    """Cuts a map in 0..1 into `levels` equal bands, numbered from 0 (eq. 1). The peak is in the top band."""
    return np.clip(density * levels, 0, levels - 1).astype(np.uint8)


def median_frequency_weights(maps: Iterable[NDArray[np.uint8]], levels: int) -> NDArray[np.float32]:
    """The weight of each level in the loss (eq. 2): the median frequency over the level's own.

    A level's frequency is its share of the pixels of the maps that have it. One that no map has weighs 0.
    """
    pixels, totals = np.zeros(levels), np.zeros(levels)
    for regions in maps:
        counts = np.bincount(regions.ravel(), minlength=levels)
        pixels += counts
        totals += (counts > 0) * regions.size
    present = pixels > 0
    weights = np.zeros(levels, np.float32)
    if present.any():
        frequency = pixels[present] / totals[present]
        weights[present] = np.median(frequency) / frequency
    return weights
