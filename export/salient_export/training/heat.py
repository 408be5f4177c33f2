"""The dense head's targets, from the objects and faces of a view."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_export.training.targets import IGNORE, MAX_OBJECTS, Targets

SPREAD = 0.3
"""The deviation of the heat around a box's middle, as a share of its side."""
SMALLEST_FACE = 0.7
"""In cells. A smaller one is neither taught nor denied."""


def dense_targets(random: np.random.Generator, targets: Targets, drawn: int) -> Targets:
    """All at stride 8.

    Returns:
        heat, face_heat: 0..1, with a peak of 1 in each object or face.
        cell_owners, face_owners: Its number from 1, or 0, or IGNORE.
        drawn: (drawn,) cells, near the peaks of objects that are the likelier the more they are looked at.
    """
    heat, owners = _object_heat(targets["owners"], targets["boxes"])
    face_heat, face_owners = _face_heat(targets["faces"], heat.shape)
    flat, likely = owners.ravel(), heat.ravel().astype(float) ** 3
    looked_at = np.zeros(256, np.float32)
    np.maximum.at(looked_at, flat, targets["density"][2].ravel())
    likely = likely * ((0.25 + looked_at) / (np.bincount(flat, likely, 256) + 1e-6))[flat] + 1e-9
    return {
        "heat": heat,
        "cell_owners": owners,
        "face_heat": face_heat,
        "face_owners": face_owners,
        "drawn": random.choice(len(flat), drawn, p=likely / likely.sum()),
    }


def _object_heat(
    owners: NDArray[np.uint8], boxes: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Depth inside the mask times nearness to the box's middle, so that the peak of a ring lies on the ring."""
    square = np.ones((3, 3), np.uint8)
    inner = cv2.erode(owners, square, borderValue=0) == cv2.dilate(owners, square)
    depth = np.sqrt(cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 3) + 0.5)
    table = np.zeros((4, 256), np.float32)
    table[:, 1 : MAX_OBJECTS + 1] = boxes.T
    rows, columns = owners.shape
    score = depth * _nearness(table[:, owners], rows, columns) * ((owners > 0) & (owners != IGNORE))

    def by_cell(values: NDArray[Any]) -> NDArray[Any]:
        return values.reshape(rows // 4, 4, columns // 4, 4).swapaxes(1, 2).reshape(rows // 4, -1, 16)

    peaks = np.full(256, 1e-9, np.float32)
    np.maximum.at(peaks, owners.ravel(), score.ravel())
    relative = by_cell(score / peaks[owners])
    best = relative.argmax(axis=2)[..., None]
    heat, cell_owners = (np.take_along_axis(part, best, 2)[..., 0] for part in (relative, by_cell(owners)))
    return np.square(heat, dtype=np.float32), cell_owners.astype(np.uint8)


def _face_heat(
    faces: NDArray[np.float32], shape: tuple[int, ...]
) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    heat, owners = np.zeros(shape, np.float32), np.zeros(shape, np.uint8)
    for index in np.flatnonzero((faces[:, 2:] > faces[:, :2]).all(axis=1)):
        own = _nearness(faces[index], *shape)
        own = np.square(own / max(float(own.max()), 1e-9))
        large = (faces[index, 3] - faces[index, 1]) * shape[0] >= SMALLEST_FACE
        owners[own > np.maximum(heat, 0.05)] = index + 1 if large else IGNORE
        heat = np.maximum(heat, own)
    return heat, owners


def _nearness(boxes: NDArray[np.float32], rows: int, columns: int) -> NDArray[np.float32]:
    """A Gaussian on the middle of one box (4,), or of each cell's own (4, rows, columns)."""
    x0, y0, x1, y1 = boxes
    x, y = ((np.arange(count, dtype=np.float32) + 0.5) / count for count in (columns, rows))
    across = (x - (x0 + x1) / 2) / (SPREAD * (x1 - x0) + 0.3 / columns)
    down = (y[:, None] - (y0 + y1) / 2) / (SPREAD * (y1 - y0) + 0.3 / rows)
    return np.exp(-0.5 * np.minimum(across**2 + down**2, 30))
