"""Finds level lines of text, in any script, as rows of marks of one height and one colour."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.images.geometry import Box, Size, at_most, pixel_box
from salient_sdk.preprocess import resize

PIXELS = 150_000
"""Text that cannot be made out at this size is too small for a cut to show."""

CONTRAST = 24
"""How far, of 255, ink is from the mean of its surroundings."""

SEPARATION = 0.76
"""The share of a line's variance that two greys must explain. For noise it is 0.64."""

LEAST_HEIGHT, LEAST_MARKS, MOST_MARKS = 6, 4, 300


def text_lines(preview: NDArray[np.uint8], size: Size) -> list[Box]:
    """Boxes in an image of `size`, from uint8 (h, w, 3) RGB of it at any scale."""
    columns, rows = at_most((preview.shape[1], preview.shape[0]), PIXELS)
    grey = cv2.cvtColor(resize(preview, (columns, rows)), cv2.COLOR_RGB2GRAY)
    around = cv2.blur(grey, (41, 41))
    lines = []
    for ink in (cv2.subtract(around, grey), cv2.subtract(grey, around)):
        marks = cv2.connectedComponentsWithStats((ink > CONTRAST).view(np.uint8))[2][1:]
        lines += _rows(np.asarray(marks, np.int32), rows)
    return [
        pixel_box(line / (columns, rows, columns, rows), size) for line in lines if _two_toned(grey, line)
    ]


def _two_toned(grey: NDArray[Any], line: NDArray[np.int32]) -> bool:
    """Ink and paper are two distinct greys, where leaves and gravel have every grey between."""
    values = grey[line[1] : line[3], line[0] : line[2]]
    light = values > cv2.threshold(values, 0, 1, cv2.THRESH_OTSU)[0]
    share = light.mean()
    step = values[light].mean() - values[~light].mean() if 0 < share < 1 else 0
    return bool(step > 2 * CONTRAST and share * (1 - share) * step**2 > SEPARATION * values.var())


def _rows(marks: NDArray[np.int32], image_height: int) -> list[NDArray[np.int32]]:
    """From OpenCV's statistics of blobs (N, 5), the boxes of those rows that look like writing."""
    _, _, width, height, area = marks.T
    # Letters of small or joined-up writing run together, so a mark may be a word.
    likely = (height >= LEAST_HEIGHT) & (height < image_height / 2) & (width < 6 * height)
    marks = marks[likely & (area > 0.2 * width * height)]
    x0, y0, width, height, area = marks[np.argsort(-marks[:, 3], kind="stable")[:MOST_MARKS]].T
    x1, y1 = x0 + width, y0 + height
    taller = np.maximum.outer(height, height)
    gap = np.maximum.outer(x0, x0) - np.minimum.outer(x1, x1)
    level = np.minimum(np.abs(np.subtract.outer(y0, y0)), np.abs(np.subtract.outer(y1, y1))) <= 0.15 * taller
    linked = level & (np.minimum.outer(height, height) > 0.55 * taller) & (gap < 0.9 * taller)
    row = np.arange(len(x0))
    while len(row) and ((lowest := np.where(linked, row, len(row)).min(axis=1)) != row).any():
        row = lowest[lowest]
    lines = []
    for index in np.flatnonzero(np.bincount(row) >= LEAST_MARKS):
        own = row == index
        box = np.array([x0[own].min(), y0[own].min(), x1[own].max(), y1[own].max()])
        typical = np.median(height[own])
        straight = box[3] - box[1] < 2 * typical < box[2] - box[0]
        # Railings and windows are solid or thin. Letters are neither, and stand close.
        drawn = np.median(area[own] / (width * height)[own]) < 0.8 and np.median(width[own]) > 0.3 * typical
        if straight and drawn and width[own].sum() > 0.55 * (box[2] - box[0]):
            lines.append(box)
    return lines
