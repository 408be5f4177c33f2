"""COCO's compressed run-length encoding, in time that follows a mask's box and not the image."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.results.geometry import Box, Size, shape, slices
from salient_sdk.results.patch import Patch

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
    width, height = size
    runs = _from_text(rle["counts"])
    if list(rle["size"]) != [height, width] or runs.min() < 0 or runs.sum() != width * height:
        raise ValueError(f"a mask does not cover {width}x{height} pixels")
    ends = np.cumsum(runs).clip(box[0] * height, box[2] * height)
    values = (np.arange(len(runs)) % 2).astype(np.bool_)
    columns = np.repeat(values, np.diff(ends, prepend=box[0] * height)).reshape(-1, height)
    return Patch.pack(columns.T[slices(box)[0]], box)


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
