"""Places an object in space, from a depth image that is aligned with the photo."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from salient_sdk.errors import ImageError, SalientError
from salient_sdk.images.geometry import Size
from salient_sdk.images.patch import Patch

RIM = 0.25
"""The share of a mask's greatest inward distance that is left out. Depth there is often the background's."""

LEAST_MEASURED = 0.05
"""The share of the remaining pixels that must have a depth. Fewer are more likely noise than the object."""


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels. The centre of the top left pixel is (0, 0), as in OpenCV and ROS."""

    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        if not (self.fx > 0 and self.fy > 0 and math.isfinite(self.fx + self.fy + self.cx + self.cy)):
            raise SalientError(
                f"expected finite values and focal lengths above 0, got {self}; is it calibrated?"
            )

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Intrinsics:
        """From a 3x3 camera matrix or a 3x4 projection matrix, nested or flat by rows."""
        values = np.asarray(matrix)
        if values.shape not in ((3, 3), (9,), (3, 4), (12,)):
            raise SalientError(f"expected a 3x3 or 3x4 camera matrix, got shape {values.shape}")
        rows = values.reshape(3, -1).tolist()
        if rows[2][:3] != [0, 0, 1]:
            raise SalientError(f"expected a camera matrix that ends in the row 0 0 1, got {rows}")
        return cls(fx=rows[0][0], fy=rows[1][1], cx=rows[0][2], cy=rows[1][2])


def object_position(
    mask: Patch, size: Size, depth: NDArray[Any], intrinsics: Intrinsics | ArrayLike
) -> tuple[float, float, float] | None:
    """The middle of the object's visible surface, or None where its depth was not measured.

    Args:
        mask: The object's.
        size: The photo's.
        depth: (H, W) like the photo, along the optical axis: uint16 millimetres or float metres.
            0, 65535 mm, NaN and infinity are holes.
        intrinsics: The photo's camera, or its matrix.

    Returns:
        Metres in the optical frame: x right, y down, z forward.
    """
    camera = intrinsics if isinstance(intrinsics, Intrinsics) else Intrinsics.from_matrix(intrinsics)
    shape, depth = size[::-1], np.asarray(depth)
    if depth.shape not in (shape, (*shape, 1)):
        raise ImageError(f"expected depth aligned with the image, of shape {shape}, got {depth.shape}")
    x0, y0, x1, y1 = mask.box
    inside = mask.unpack()
    inward = cv2.distanceTransform(np.pad(inside, 1).astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    metres = _metres(depth[y0:y1, x0:x1][inward > RIM * inward.max()])
    measured = metres[np.isfinite(metres) & (metres > 0)]
    if not measured.size or measured.size < LEAST_MEASURED * metres.size:
        return None
    # A depth that was measured, never the mean of two surfaces.
    z = float(np.quantile(measured, 0.5, method="lower"))
    # The whole mask gives the direction, so holes on one side do not pull the point to the other.
    rows, columns = np.nonzero(inside)
    u, v = x0 + float(columns.mean()), y0 + float(rows.mean())
    return (u - camera.cx) * z / camera.fx, (v - camera.cy) * z / camera.fy, z


def _metres(depth: NDArray[Any]) -> NDArray[np.float64]:
    if depth.dtype.kind == "f":
        return depth.astype(np.float64)
    if depth.dtype.kind == "u" and depth.dtype.itemsize == 2:
        return np.where(depth == 65535, 0, depth / 1000)
    raise ImageError(f"expected depth as uint16 millimetres or float32 metres, got {depth.dtype}")
