"""Rounds weights to INT8 so that no processor overflows on them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def weight_scales(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """The finest safe scale for each output of weights shaped (outputs, taps, input channels).

    Without VNNI, x86 adds the products of each pair of neighbouring channels in 16 bits, which saturates
    if the pair's weights sum past 128. Bounding the pairs is as safe as 7-bit weights and nearly twice as
    fine, since a large weight rarely has a large neighbour.
    """
    outputs, _, channels = rows.shape
    if channels % 2:
        return np.abs(rows).max(axis=(1, 2)) / 64
    pairs = rows.reshape(outputs, -1, 2)
    # 127, because rounding the two may add 1.
    return np.maximum(np.abs(pairs).max(axis=(1, 2)), np.abs(pairs.sum(2)).max(1)) / 127


def rounding_error(rows: NDArray[np.float32], scales: NDArray[np.float32]) -> NDArray[np.float32]:
    """What rounding takes from each (output, input channel), summed over the taps."""
    steps = scales[:, None, None]
    return (rows - np.rint(rows / steps) * steps).sum(1)
