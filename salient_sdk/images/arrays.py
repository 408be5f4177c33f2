"""Brings an array of any supported type and layout to 8-bit RGB."""

from __future__ import annotations

from functools import reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import ImageError

ROUNDING = 1e-3
"""How far arithmetic may have carried a float outside 0..1."""

DEPTHS = (255, 1023, 4095)
"""Cameras put 8, 10 or 12 bits into 16. Read as 16, such a frame would be black."""

STRAY, CLUSTERED = 0.01, 1e-4
"""The shares of pixels that may pass a depth as defects: in all, and in patches of 3x3 or more."""


def array_size(array: NDArray[Any], source: object) -> tuple[int, int]:
    """The (width, height) of an array that is laid out as an image, and was made of `source`."""
    if array.ndim == 2 or (array.ndim == 3 and 1 <= array.shape[2] <= 4):
        return array.shape[1], array.shape[0]
    hint = ""
    if array.ndim == 3 and array.shape[0] in (1, 3, 4):
        call = "tensor.permute" if hasattr(source, "permute") else "array.transpose"
        hint = f" That looks channels-first: pass {call}(1, 2, 0)."
    elif array.ndim == 4:
        hint = " That looks like a batch: pass one image, or use analyze_many."
    raise ImageError(f"Expected an array of shape (H, W), (H, W, 3) or (H, W, 4), got {array.shape}.{hint}")


def without_padding(array: NDArray[Any]) -> NDArray[Any]:
    """Drops a fourth channel that is 0 everywhere: it is a camera's filler, and not transparency."""
    padded = array.shape[2:] == (4,) and not array[0, 0, 3] and not array[..., 3].any()
    return array[..., :3] if padded else array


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
    white: NDArray[np.float32] | np.float32
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        white = _white_levels(np.atleast_3d(array))
    elif array.dtype.kind == "f":
        low, high, white = float(array.min()), float(array.max()), np.float32(1)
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
        result[top : top + 256] = np.minimum(
            array[top : top + 256].astype(np.float32) * (255 / white) + 0.5, 255
        )
    return result


def _white_levels(array: NDArray[np.uint16]) -> NDArray[np.float32]:
    """The value that stands for white, or for opaque, in each channel of (H, W, C)."""
    planes = list(array.transpose(2, 0, 1))
    alpha = planes.pop() if len(planes) in (2, 4) else None
    white = _white(reduce(np.maximum, planes))
    # Writers that add alpha to 10-bit colour fill all 16 bits of it.
    return np.array(
        [white] * len(planes) + ([] if alpha is None else [max(white, _white(alpha))]), np.float32
    )


def _white(values: NDArray[np.uint16]) -> int:
    """The least depth that holds all but hot pixels and lines. A small bright subject is no such defect."""
    for top in DEPTHS:
        above = (values > top).view(np.uint8)
        count = np.count_nonzero(above)
        if count <= STRAY * above.size and (
            not count
            or np.count_nonzero(cv2.erode(above, np.ones((3, 3), np.uint8))) <= CLUSTERED * above.size
        ):
            return top
    return 65535
