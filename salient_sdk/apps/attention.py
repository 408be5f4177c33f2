"""How much of the attention falls on given areas."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import SalientError
from salient_sdk.images.geometry import Size


def attention_share(grid: NDArray[np.float32], size: Size, areas: Any) -> NDArray[np.float64]:
    """(N,) shares of the sum of `grid`, scaled to `size`, in boxes (N, 4), masks (N, H, W) or `Detections`."""
    if hasattr(areas, "xyxy"):
        areas = areas.xyxy if getattr(areas, "mask", None) is None else areas.mask
    expected = f"Expected boxes of shape (N, 4) or masks of shape (N, {size[1]}, {size[0]})"
    try:
        values = np.asarray(areas)
    except ValueError:
        raise SalientError(f"{expected}, got areas of several shapes.") from None
    if values.dtype.kind not in "biuf":
        raise SalientError(f"{expected}, got {type(areas).__name__} of {values.dtype}.")
    if values.shape[:1] == (0,):
        return np.zeros(0)
    if values.shape[1:] == (4,):
        sums = _in_boxes(grid, size, np.vstack([_checked(values.astype(np.float64)), (0, 0, *size)]))
    elif values.shape[1:] == size[::-1]:
        attention = cv2.resize(grid, size)
        sums = np.array([attention.sum(where=mask, dtype=np.float64) for mask in (*_binary(values), True)])
    else:
        hint = " Put a single area in a list." if values.shape in ((4,), size[::-1]) else ""
        raise SalientError(f"{expected}, got {values.shape}.{hint}")
    return (sums[:-1] / max(sums[-1], 1e-12)).clip(0, 1)


def _binary(masks: NDArray[Any]) -> NDArray[np.bool_]:
    return masks if masks.dtype == np.bool_ else masks > 0.5


def _checked(boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    bad = ~(np.isfinite(boxes).all(axis=1) & (boxes[:, :2] <= boxes[:, 2:]).all(axis=1))
    if bad.any():
        raise SalientError(f"Expected boxes as x0, y0, x1, y1 in pixels, got {boxes[bad][0].tolist()}.")
    if boxes.max() <= 1 and (boxes % 1).any():
        raise SalientError("Expected boxes in pixels, got values in 0..1. Multiply by the width and height.")
    return boxes


def _in_boxes(grid: NDArray[np.float32], size: Size, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scaling is linear along each axis, so the sums need no map of the photo's size."""

    def weights(axis: int) -> NDArray[np.float64]:
        pixels, count = size[axis], grid.shape[1 - axis]
        taps = cv2.resize(np.eye(count), (count, pixels))
        before = np.cumsum(taps, axis=0) - taps
        ends = boxes[:, axis::2].clip(0, pixels)
        whole = np.minimum(ends.astype(int), pixels - 1)
        return np.diff(before[whole] + taps[whole] * (ends - whole)[..., None], axis=1)[:, 0]

    return np.einsum("nh,hw,nw->n", weights(1), grid, weights(0))
