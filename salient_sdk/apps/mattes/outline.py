"""Soft opacity in a band along a mask's outline, at the photo's full size.

Around each point, the colours well inside and well outside the outline are two clouds. Fisher's
discriminant between them is a linear function of colour that is 0 on one and 1 on the other, and so gives
the share of foreground in a mixed pixel. It is fitted on a small copy and applied to the photo, which finds
hairs that the copy does not show. Where the clouds overlap, the mask's own outline stands.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.apps import edges
from salient_sdk.apps.edges import PAIRS, Planes, box_mean
from salient_sdk.apps.mattes.shapes import Mask, distance_to, percent
from salient_sdk.images.geometry import Box, cells, sample, shape, slices, tiles

BAND, FADE = 0.8, 0.6
"""How far from the outline colour decides, and over what further distance it stops, in `percent`."""

WINDOW = 2.5
"""The radius that colours are gathered from, in `percent`."""

APART = (4.0, 11.0)
"""The distances between the clouds, in standard deviations, at which colour counts for nothing and for all."""

GAIN = 1.4
"""Stretches opacity around one half, so that noise and faint shadows leave no veil."""

TILE = 128


def opacity(mask: Mask, guide: NDArray[np.uint8], pixels: NDArray[np.uint8], box: Box) -> NDArray[np.uint8]:
    """Opacity inside `box` of the photo, from a mask and RGB that cover it at a smaller size."""
    size = (pixels.shape[1], pixels.shape[0])
    result = np.zeros(shape(box), np.uint8)
    if not mask.any():
        return result
    unit = max(percent(mask), 1.5)
    x, y, columns, rows = cv2.boundingRect(mask.view(np.uint8))
    window = slices(
        cells((x, y, x + columns, y + rows), (mask.shape[1], mask.shape[0]), mask.shape, round(WINDOW * unit))
    )
    planes = np.zeros((4, *mask.shape), np.float32)
    planes[3] = -1.5
    planes[(..., *window)] = _fit(mask[window], guide[window], unit, size[0] / mask.shape[1])
    least, most = edges.bounds(planes)
    for tile in tiles(box, TILE):
        near = slices(cells(tile, size, mask.shape, margin=1))
        if least[near].min() >= 0.5:
            result[slices(tile, box)] = 255
        elif most[near].max() > -0.5:
            values = edges.apply(sample(planes, size, tile), pixels[slices(tile)])
            result[slices(tile, box)] = (255 * values + 128).clip(0, 255)
    return result


def _fit(mask: Mask, guide: NDArray[np.uint8], unit: float, zoom: float) -> Planes:
    """The planes that `edges.apply` turns into opacity less one half, not yet clipped."""
    depth = np.minimum(distance_to(mask) + distance_to(~mask), 10 * unit)
    # Pixels near the outline may be mixed or on the wrong side. They count only where a side has no others.
    trust = np.minimum(depth / (BAND * unit), 1) ** 4 + 1e-3
    colours = edges.centred(guide)
    products = [colours[i] * colours[j] for i, j in PAIRS]
    (front, front_spread), (back, back_spread) = (
        _cloud(colours, products, trust * side + 1e-7, round(WINDOW * unit)) for side in (mask, ~mask)
    )
    slopes = np.stack(edges.solve(list((front_spread + back_spread) / 2), list(front - back)))
    squared = np.maximum((slopes * (front - back)).sum(axis=0), 1e-3)
    slopes *= GAIN / squared
    planes = np.concatenate([slopes, [-(slopes * (front + back)).sum(axis=0) / 2]])
    weight = ((np.sqrt(squared) - APART[0]) / (APART[1] - APART[0])).clip(0, 1)
    weight *= ((BAND + FADE - depth / unit) / FADE).clip(0, 1)
    planes *= weight
    # The mask's own outline, smoothed, and about two of the photo's pixels wide or half of one of the copy's.
    smooth = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.8)
    planes[3] += (1 - weight) * (smooth - 0.5) * min(1.2 * zoom, 4)
    return planes


def _cloud(colours: Planes, products: list[Planes], weights: Planes, radius: int) -> tuple[Planes, Planes]:
    """The weighted mean (3, h, w) and covariance (6, h, w) of the colours around each point."""
    scale = 1 / box_mean(weights, radius)
    mean: NDArray[Any] = np.stack([box_mean(plane * weights, radius) * scale for plane in colours])
    spread = [
        box_mean(product * weights, radius) * scale - mean[i] * mean[j]
        for product, (i, j) in zip(products, PAIRS, strict=True)
    ]
    return mean, np.stack(spread)
