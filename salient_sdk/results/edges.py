"""Moves the edges of a coarse mask onto the edges of the photo.

A colour guided filter (He, Sun and Tang 2013) finds, around each point, the linear function of colour that
best explains the mask. What that function says beyond the local mean is added to the logits as evidence,
so they stay as they are where the mask is flat or the colours tell nothing. The functions are fitted on a
small copy of the photo and applied to the full one, as in the fast guided filter (He and Sun 2015).
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Planes = NDArray[np.float32]

PASSES = ((6, 6.0), (2, 8.0))
"""The window radius, in pixels of the small copy, and the weight of the colour evidence, in logits."""

REACH = 2 * max(radius for radius, _ in PASSES)
"""How far from a point the fit looks."""

NOISE = 6.0
"""Colours that differ by less than this, of 255, count as the same."""


def fit(logits: Planes, guide: NDArray[np.uint8]) -> Planes:
    """From logits (h, w) and RGB (h, w, 3), the planes (4, h, w) that `apply` takes."""
    colours = _planes(guide)
    planes = np.zeros((4, *logits.shape), np.float32)
    for radius, weight in PASSES:
        planes += weight * _evidence(sigmoid(logits + apply(planes, guide)), colours, radius)
    return planes


def apply(planes: Planes, pixels: NDArray[np.uint8]) -> Planes:
    """What RGB pixels (h, w, 3) add to their logits, under fitted planes of the same size."""
    return planes[3] + np.einsum("chw,chw->hw", planes[:3], _planes(pixels))


def bounds(planes: Planes) -> tuple[Planes, Planes]:
    """The least and the most that any colour can add."""
    sway = 128 * np.abs(planes[:3]).sum(axis=0)
    return planes[3] - sway, planes[3] + sway


def sigmoid(logits: Planes) -> Planes:
    result = np.multiply(logits, 0.5, dtype=np.float32)
    np.tanh(result, out=result)
    result *= 0.5
    result += 0.5
    return result


def _planes(pixels: NDArray[np.uint8]) -> Planes:
    return np.subtract(pixels.transpose(2, 0, 1), 128, dtype=np.float32, order="C")


def _evidence(mask: Planes, colours: Planes, radius: int) -> Planes:
    def mean(plane: NDArray[Any]) -> Planes:
        return np.asarray(cv2.blur(plane, (2 * radius + 1, 2 * radius + 1)))

    centre, level = [mean(plane) for plane in colours], mean(mask)
    x, y, z = (mean(colours[i] * mask) - centre[i] * level for i in range(3))
    rr, rg, rb, gg, gb, bb = (
        mean(colours[i] * colours[j]) - centre[i] * centre[j] + (NOISE**2 if i == j else 0)
        for i in range(3)
        for j in range(i, 3)
    )
    # Cramer's rule: many times faster than a batched solver on matrices this small.
    a, b, c = gg * bb - gb * gb, gb * rb - rg * bb, rg * gb - gg * rb
    d, e, f = rr * bb - rb * rb, rb * rg - rr * gb, rr * gg - rg * rg
    scale = 1 / (rr * a + rg * b + rb * c)
    slopes = [
        (a * x + b * y + c * z) * scale,
        (b * x + d * y + e * z) * scale,
        (c * x + e * y + f * z) * scale,
    ]
    offset = -(slopes[0] * centre[0] + slopes[1] * centre[1] + slopes[2] * centre[2])
    return np.stack([mean(plane) for plane in (*slopes, offset)])
