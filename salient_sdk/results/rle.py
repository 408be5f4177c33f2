"""COCO's compressed run-length encoding, in time that follows a mask's box and not the image."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.images.geometry import Box, Size, shape
from salient_sdk.images.patch import Patch

SHIFTS = 5 * np.arange(8)
"""A number is written five bits to a character. Eight characters hold any run."""


def encode(patch: Patch, size: Size) -> dict[str, Any]:
    """The `size` and `counts` that pycocotools reads."""
    width, height = size
    rows, columns = shape(patch.box)
    # Runs go down the columns. A spare pixel under each column ends the run that reaches its foot.
    padded = np.zeros(columns * (rows + 1) + 1, np.uint8)
    padded[1:].reshape(columns, rows + 1)[:, :rows] = cv2.transpose(patch.unpack().view(np.uint8))
    column, row = np.divmod(np.flatnonzero(padded[1:] != padded[:-1]), rows + 1)
    changes, repeats = np.unique((column + patch.box[0]) * height + row + patch.box[1], return_counts=True)
    changes = changes[(repeats == 1) & (changes < width * height)]
    return {"size": [height, width], "counts": _to_text(np.diff(changes, prepend=0, append=width * height))}


def decode(rle: dict[str, Any], size: Size, box: Box) -> Patch:
    """The part `box` of an encoded mask. Raises ValueError if it is not a mask of this size."""
    return Runs.read(rle, size).patch(box)


@dataclass(frozen=True, eq=False)
class Runs:
    """A mask that has been checked and not expanded: where each run ends, down the columns."""

    size: Size
    ends: NDArray[np.int64]

    @classmethod
    def read(cls, rle: Mapping[str, Any], size: Size) -> Runs:
        width, height = size
        runs = _from_text(rle["counts"])
        in_range = 0 <= runs.min() <= runs.max() <= width * height
        if list(rle["size"]) != [height, width] or not in_range or runs.sum() != width * height:
            raise ValueError(f"a mask does not cover {width}x{height} pixels")
        return cls(size, np.cumsum(runs))

    def area(self, box: Box) -> int:
        """The number of the mask's pixels inside `box`."""
        return int(self._lengths(box)[1::2].sum())

    def patch(self, box: Box) -> Patch:
        values = (np.arange(len(self.ends)) % 2).astype(np.uint8)
        columns = np.repeat(values, self._lengths(box)).reshape(shape(box)[::-1])
        return Patch.pack(np.asarray(cv2.transpose(columns)).view(np.bool_), box)

    def sample(self, side: int) -> NDArray[np.bool_]:
        """The mask at the middles of `side` by `side` cells."""
        x, y = (((np.arange(side) + 0.5) * extent / side).astype(np.int64) for extent in self.size)
        return np.searchsorted(self.ends, x * self.size[1] + y[:, None], side="right") % 2 == 1

    def _lengths(self, box: Box) -> NDArray[np.int64]:
        """How much of each run lies in `box`."""
        rows, columns = shape(box)
        column, row = np.divmod(self.ends, self.size[1])
        before = (column - box[0]) * rows + (row - box[1]).clip(0, rows)
        return np.diff(before.clip(0, rows * columns), prepend=0)


def _to_text(runs: NDArray[np.int64]) -> str:
    values = runs.astype(np.int64)
    values[3:] -= runs[1:-2]
    rest = values[:, None] >> SHIFTS
    more = (rest < -16) | (rest > 15)
    used = np.ones_like(more)
    used[:, 1:] = more[:, :-1]
    return (48 + (rest & 31) + 32 * more)[used].astype(np.uint8).tobytes().decode("ascii")


def _from_text(text: str) -> NDArray[np.int64]:
    codes = np.frombuffer(text.encode("ascii"), np.uint8).astype(np.int64) - 48
    last = (codes & 32) == 0
    starts = np.flatnonzero(np.concatenate([[True], last[:-1]]))
    place = np.arange(len(codes)) - np.repeat(starts, np.diff(starts, append=len(codes)))
    digits = (codes & 31) - 32 * (last & ((codes & 16) != 0))
    runs = np.add.reduceat(digits << SHIFTS[place], starts)
    runs[1::2] = np.cumsum(runs[1::2])
    runs[2::2] = np.cumsum(runs[2::2])
    return runs
