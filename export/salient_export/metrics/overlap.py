"""Intersection over union, and matching by it."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

MATCH_IOU = 0.5


def box_iou(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """(N, M) for N and M boxes of x0, y0, x1, y1."""
    a, b = np.asarray(first, float).reshape(-1, 1, 4), np.asarray(second, float).reshape(1, -1, 4)
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=2)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(axis=2) for boxes in (a, b)]
    return shared / np.maximum(areas[0] + areas[1] - shared, 1e-12)


def mask_iou(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> NDArray[np.float64]:
    """(N, M) for masks (N, H, W) and (M, H, W)."""
    shared = np.array([[np.count_nonzero(a & b) for b in second] for a in first], float)
    shared = shared.reshape(len(first), len(second))
    areas = [np.array([np.count_nonzero(mask) for mask in masks], float) for masks in (first, second)]
    return shared / np.maximum(areas[0][:, None] + areas[1] - shared, 1)


def match(iou: NDArray[np.float64], least: float = MATCH_IOU) -> NDArray[np.intp]:
    """For each row its column, or -1: one to one at an IoU of `least` or more, the best overlaps first."""
    matches = np.full(len(iou), -1, np.intp)
    rows, columns = np.nonzero(iou >= least)
    for pair in np.argsort(-iou[rows, columns], kind="stable"):
        if matches[rows[pair]] < 0 and columns[pair] not in matches:
            matches[rows[pair]] = columns[pair]
    return matches


def best_union_iou(masks: NDArray[np.bool_], truth: NDArray[np.bool_]) -> float:
    """The best IoU of `truth` (H, W) with the union of the first n of `masks` (N, H, W), over every n."""
    union = np.zeros_like(truth)
    best = 0.0
    for mask in masks:
        union |= mask
        best = max(best, float(mask_iou(union[None], truth[None])[0, 0]))
    return best
