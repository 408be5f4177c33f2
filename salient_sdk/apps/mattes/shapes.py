"""Morphology on boolean masks."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Parts = NDArray[np.int32]


def percent(mask: NDArray[Any]) -> float:
    """A hundredth of the diagonal of a square with the array's area, in pixels."""
    return math.sqrt(2 * mask.shape[0] * mask.shape[1]) / 100


def dilated(mask: Mask, radius: float = 1) -> Mask:
    side = 2 * max(round(radius), 1) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE if side > 3 else cv2.MORPH_RECT, (side, side))
    return np.asarray(cv2.dilate(mask.view(np.uint8), disc)).view(np.bool_)


def eroded(mask: Mask, radius: float = 1) -> Mask:
    return ~dilated(~mask, radius)


def opened(mask: Mask, radius: float = 1) -> Mask:
    """Without what is too thin to hold a disc."""
    return dilated(eroded(mask, radius), radius)


def distance_to(mask: Mask) -> NDArray[np.float32]:
    """Each pixel's distance from the mask; huge if that is empty."""
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 5))


def parts_of(mask: Mask) -> tuple[Parts, NDArray[np.intp]]:
    """The number of each pixel's connected part, from 1, and the area of each number."""
    parts = np.asarray(cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1], np.int32)
    return parts, np.bincount(parts.ravel())


def means(values: NDArray[Any], parts: Parts, areas: NDArray[np.intp]) -> NDArray[np.float64]:
    """The mean of `values` over each part."""
    return np.bincount(parts.ravel(), values.ravel()) / np.maximum(areas, 1)


def border(array: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([array[0], array[-1], array[:, 0], array[:, -1]])


def holes(mask: Mask) -> Mask:
    """What the mask closes off from the border."""
    parts, areas = parts_of(~mask)
    enclosed = np.ones(len(areas), np.bool_)
    enclosed[border(parts)] = False
    return enclosed[parts] & ~mask


def hull(mask: Mask) -> Mask:
    """The least convex shape that holds the mask."""
    filled = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(filled, cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))), [1])
    return filled.view(np.bool_)
