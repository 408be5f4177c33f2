"""Keeps a product on a plain backdrop whole, when the network has picked out the picture that it bears."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.apps.mattes.shapes import (
    Mask,
    border,
    dilated,
    eroded,
    holes,
    hull,
    means,
    opened,
    parts_of,
    percent,
)

FLAT, SLOPE, BEND = 7, 24, 2
"""Neighbours on a backdrop differ by FLAT of 255. On a soft shadow they differ by up to SLOPE, but evenly."""

PLAIN = 0.97
"""The share of the photo's border that must be flat."""

AREAS = (0.02, 0.72)
"""A product's share of the photo. What is larger is a photo with a frame."""

MISSED_OF_CONVEX, MISSED_OF_OTHER = 0.1, 0.45
"""The share of a shape that the mask must lack. With less, an uneven shape is a subject and its reflection."""

COMPACT, CONVEX = 0.8, 0.95
"""Shares of its convex hull that a shape fills."""

ALIKE = 14


def with_products(mask: Mask, guide: NDArray[np.uint8]) -> Mask:
    """Adds each compact thing that stands clear on a plain backdrop, if `mask` holds some of it and lacks some."""
    rough = _rough(guide)
    if border(rough).mean() > 1 - PLAIN:
        return mask
    # A pale sky in the picture may have no edge, but it has a colour of its own.
    tinted = _foreign(guide, np.median(border(guide), axis=0))
    if border(tinted).mean() <= 1 - PLAIN:
        rough |= tinted
    # An edge shows on both of its sides, so the shapes are a pixel too large.
    parts, areas = parts_of(opened(eroded(rough | holes(rough))))
    likely = (
        (areas >= AREAS[0] * mask.size) & (areas <= AREAS[1] * mask.size) & (means(mask, parts, areas) > 0)
    )
    likely[0] = False
    likely[border(parts)] = False
    for number in np.flatnonzero(likely):
        mask = mask | _product(parts == number, mask, guide)
    return mask


def _rough(guide: NDArray[np.uint8]) -> Mask:
    def above(values: NDArray[Any], limit: int) -> Mask:
        return cv2.inRange(values, (0, 0, 0), (limit, limit, limit)) == 0

    steps = cv2.morphologyEx(guide, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    bends = cv2.absdiff(guide, cv2.blur(guide, (3, 3)))
    return above(steps, SLOPE) | (above(steps, FLAT) & dilated(above(bends, BEND)))


def _foreign(colours: NDArray[np.uint8], backdrop: NDArray[np.float64]) -> Mask:
    """Which colours (..., 3) are neither the backdrop's nor a shade of it, as a shadow or a hole would be."""
    planes = np.moveaxis(colours, -1, 0).astype(np.float32, order="C")
    shade = (planes.sum(axis=0) / max(float(backdrop.sum()), 1)).clip(0.45, 1.2)
    return np.any(
        [np.abs(plane - shade * float(value)) > ALIKE for plane, value in zip(planes, backdrop, strict=True)],
        axis=0,
    )


def _product(thing: Mask, mask: Mask, guide: NDArray[np.uint8]) -> Mask:
    """The thing without its real holes, or nothing if the mask is as good."""
    filled = hull(thing)
    solidity = np.count_nonzero(thing) / np.count_nonzero(filled)
    around = dilated(thing, 1.5 * percent(thing)) & ~thing
    backdrop = np.median(guide[around], axis=0)
    missed = guide[thing & ~dilated(mask, 0.5 * percent(thing))]
    lacking = np.count_nonzero(_foreign(missed, backdrop)) / np.count_nonzero(thing)
    # Where a cover is as pale as the backdrop it has no edge, but its corners still give its outline.
    sides = cv2.minAreaRect(cv2.findNonZero(thing.view(np.uint8)))[1]
    if lacking >= MISSED_OF_CONVEX and solidity > 0.6:
        oblong = np.count_nonzero(filled) > CONVEX * (sides[0] + 1) * (sides[1] + 1)
        if oblong or solidity > CONVEX:
            return thing if solidity > 0.98 else filled
    if lacking < MISSED_OF_OTHER or solidity < COMPACT:
        return thing & mask
    return thing & ~opened((np.abs(guide - backdrop).max(axis=2) <= ALIKE) & ~mask, percent(thing) / 2)
