"""Moves the edges of a coarse mask onto the edges of the photo.

A colour guided filter (He, Sun and Tang 2013) finds, around each point, the linear function of colour that
best explains the mask. What that function says beyond the local mean is added to the logits as evidence,
so they stay as they are where the mask is flat or the colours tell nothing. The functions are fitted on a
small copy of the photo and applied to the full one, as in the fast guided filter (He and Sun 2015).
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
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

GUIDE_PIXELS = 50_000
"""The size of the copy that edges are fitted on. A larger one was slower and no better."""

PAIRS = ((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))


def fit(logits: Planes, guide: NDArray[np.uint8]) -> Planes:
    """From logits (h, w) and RGB (h, w, 3), the planes (4, h, w) that `apply` takes."""
    colours = centred(guide)
    planes = np.zeros((4, *logits.shape), np.float32)
    for radius, weight in PASSES:
        planes += weight * _evidence(sigmoid(logits + apply(planes, guide)), colours, radius)
    return planes


def apply(planes: Planes, pixels: NDArray[np.uint8]) -> Planes:
    """What RGB pixels (h, w, 3) add to their logits, under fitted planes of the same size."""
    return planes[3] + np.einsum("chw,chw->hw", planes[:3], centred(pixels))


def bounds(planes: Planes) -> tuple[Planes, Planes]:
    """The least and the most that any colour can add."""
    sway = 128 * np.abs(planes[:3]).sum(axis=0)
    return planes[3] - sway, planes[3] + sway


def sigmoid(logits: Planes) -> Planes:
    """In place: a second array of the photo's size costs more than the arithmetic."""
    logits *= 0.5
    np.tanh(logits, out=logits)
    logits *= 0.5
    logits += 0.5
    return logits


def centred(pixels: NDArray[np.uint8]) -> Planes:
    """RGB (h, w, 3) as planes (3, h, w) around 0."""
    return np.subtract(pixels.transpose(2, 0, 1), 128, dtype=np.float32, order="C")


def box_mean(plane: NDArray[Any], radius: int) -> Planes:
    return np.asarray(cv2.blur(plane, (2 * radius + 1, 2 * radius + 1)))


def solve(covariance: Sequence[Planes], target: Sequence[Planes]) -> list[NDArray[Any]]:
    """At each point, the inverse of a covariance of colours (in the order of `PAIRS`, plus noise) times a colour."""
    rr, rg, rb, gg, gb, bb = covariance
    rr, gg, bb = rr + NOISE**2, gg + NOISE**2, bb + NOISE**2
    x, y, z = target
    # Cramer's rule: many times faster than a batched solver on matrices this small.
    a, b, c = gg * bb - gb * gb, gb * rb - rg * bb, rg * gb - gg * rb
    d, e, f = rr * bb - rb * rb, rb * rg - rr * gb, rr * gg - rg * rg
    scale: NDArray[Any] = 1 / (rr * a + rg * b + rb * c)
    return [(a * x + b * y + c * z) * scale, (b * x + d * y + e * z) * scale, (c * x + e * y + f * z) * scale]


def _evidence(mask: Planes, colours: Planes, radius: int) -> Planes:
    mean = partial(box_mean, radius=radius)
    centre, level = [mean(plane) for plane in colours], mean(mask)
    slopes = solve(
        [mean(colours[i] * colours[j]) - centre[i] * centre[j] for i, j in PAIRS],
        [mean(colours[i] * mask) - centre[i] * level for i in range(3)],
    )
    offset = -(slopes[0] * centre[0] + slopes[1] * centre[1] + slopes[2] * centre[2])
    return np.stack([mean(plane) for plane in (*slopes, offset)])
