"""How clean a cut-out is. Opacities are in 0..1."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

RIM, LEAST_RIM = 0.005, 2
"""The width of a mask's rim, as a share of the diagonal and in pixels."""

SOFT = (0.05, 0.95)
FAR, MOST_HAZE = 0.01, 0.01
"""Soft pixels are haze beyond this share of the diagonal from the outline. This share of the area may be haze."""


def boundary_iou(mask: NDArray[np.bool_], truth: NDArray[np.bool_]) -> float:
    """The IoU of two masks' rims, each the mask less its erosion by a disc. 1 if neither has one."""
    side = 2 * max(round(RIM * math.hypot(*mask.shape)), LEAST_RIM) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    ours, theirs = (one & (cv2.erode(one.astype(np.uint8), disc) == 0) for one in (mask, truth))
    union = np.count_nonzero(ours | theirs)
    return np.count_nonzero(ours & theirs) / union if union else 1.0


def is_hazy(alpha: NDArray[np.floating]) -> bool:
    """Whether a cut-out is translucent away from its own outline, where its opacity crosses one half."""
    inside = alpha > 0.5
    inward, outward = (
        cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for side in (inside, ~inside)
    )
    far = np.maximum(inward, outward) > FAR * math.hypot(*alpha.shape)
    haze = np.count_nonzero(far & (alpha > SOFT[0]) & (alpha < SOFT[1]))
    return bool(haze > MOST_HAZE * np.count_nonzero(inside))


def alpha_error(alpha: NDArray[np.floating], truth: NDArray[np.floating]) -> float:
    """The mean absolute difference over the whole image."""
    return float(np.abs(alpha - truth).mean())
