"""Brings an array of any supported type and layout to 8-bit RGB."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import ImageError

ROUNDING = 1e-3
"""How far arithmetic may have carried a float outside 0..1."""


def array_size(array: NDArray[Any]) -> tuple[int, int]:
    """The (width, height) of an array that is laid out as an image."""
    if array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4):
        return array.shape[1], array.shape[0]
    hint = ""
    if array.ndim == 3 and array.shape[0] in (1, 3, 4):
        hint = " That looks channels-first: pass array.transpose(1, 2, 0)."
    elif array.ndim == 4:
        hint = " That looks like a batch: pass one image, or use analyze_many."
    raise ImageError(f"Expected an array of shape (H, W), (H, W, 3) or (H, W, 4), got {array.shape}.{hint}")


def to_rgb(array: NDArray[Any], bgr: bool = False) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
    """New uint8 (H, W, 3) RGB laid on white, and the alpha channel unless the image is opaque."""
    values = np.atleast_3d(_to_bytes(array))
    depth = values.shape[2]
    rgb: NDArray[np.uint8]
    if depth <= 2:
        rgb = np.asarray(cv2.cvtColor(values[..., 0], cv2.COLOR_GRAY2RGB))
    elif bgr:
        rgb = np.asarray(cv2.cvtColor(values, cv2.COLOR_BGR2RGB))
    else:
        rgb = values.copy() if depth == 3 else np.asarray(cv2.cvtColor(values, cv2.COLOR_RGBA2RGB))
    if depth in (1, 3) or values[..., -1].min() == 255:
        return rgb, None
    alpha = values[..., -1].copy()
    np.invert(rgb, out=rgb)
    cv2.multiply(rgb, cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB), dst=rgb, scale=1 / 255)
    return np.invert(rgb, out=rgb), alpha


def _to_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        # Cameras put 8, 10 or 12 bits into 16. Read as 16, such a frame would be black.
        peak = int(array.max())
        white = next(top for top in (255, 1023, 4095, 65535) if peak <= top)
    elif array.dtype.kind == "f":
        low, high, white = float(array.min()), float(array.max()), 1
        if np.isnan(low):
            raise ImageError("Expected floats in 0..1, got NaN.")
        if low < -ROUNDING or high > 1 + ROUNDING:
            raise ImageError(
                f"Expected floats in 0..1, got {low:g}..{high:g}. "
                "Divide 0..255 by 255, and undo any normalisation."
            )
    else:
        raise ImageError(f"Expected an array of uint8, uint16 or floats in 0..1, got {array.dtype}.")
    result = np.empty(array.shape, np.uint8)
    for top in range(0, len(array), 256):
        result[top : top + 256] = array[top : top + 256].astype(np.float32) * (255 / white) + 0.5
    return result
