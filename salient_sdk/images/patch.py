"""A binary mask, stored as one bit for each pixel of its box."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.images.geometry import Box, Size, shape, slices

ANCHOR_SIDE = 256
"""A larger mask is sampled down to this before its deepest point is sought."""


@dataclass(frozen=True)
class Patch:
    """The part `box` of a mask that is empty everywhere else."""

    box: Box
    bits: bytes

    @classmethod
    def pack(cls, inside: NDArray[np.bool_], box: Box) -> Patch:
        return cls(box, np.packbits(inside).tobytes())

    def unpack(self) -> NDArray[np.bool_]:
        """A new array that covers the box."""
        rows, columns = shape(self.box)
        bits = np.unpackbits(np.frombuffer(self.bits, np.uint8), count=rows * columns)
        return bits.view(np.bool_).reshape(rows, columns)

    def expand(self, size: Size) -> NDArray[np.bool_]:
        """A new array that covers the image."""
        mask = np.zeros(size[::-1], np.bool_)
        mask[slices(self.box)] = self.unpack()
        return mask

    def area(self) -> int:
        return int(np.count_nonzero(self.unpack()))

    def centroid(self) -> tuple[float, float]:
        moments = cv2.moments(self.unpack().view(np.uint8))
        return self.box[0] + moments["m10"] / moments["m00"], self.box[1] + moments["m01"] / moments["m00"]

    def polygons(self) -> list[NDArray[np.int32]]:
        outlines, _ = cv2.findContours(
            self.unpack().view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=self.box[:2]
        )
        # Readers of polygons want three corners, which a dot or a line does not have.
        return [
            np.resize(outline, (max(len(outline), 3), 2)).astype(np.int32)
            for outline in sorted(outlines, key=cv2.contourArea, reverse=True)
        ]

    def anchor(self) -> tuple[int, int]:
        inside = self.unpack()
        step = -(-max(inside.shape) // ANCHOR_SIDE)
        if not inside[::step, ::step].any():
            step = 1
        padded = np.pad(inside[::step, ::step], 1).view(np.uint8)
        x, y = cv2.minMaxLoc(cv2.distanceTransform(padded, cv2.DIST_L2, 5))[3]
        return self.box[0] + (x - 1) * step, self.box[1] + (y - 1) * step
