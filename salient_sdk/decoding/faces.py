"""From the network's candidates to a list of faces."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

SAME_IOU = 0.3


def find_faces(candidates: NDArray[np.float32], min_confidence: float) -> NDArray[np.float32]:
    """(K, 5) of x0, y0, x1, y1 and confidence -> the distinct boxes (N, 4), the largest first."""
    sides = candidates[:, 2:4] - candidates[:, :2]
    corners_and_sides = np.hstack([candidates[:, :2], sides]).tolist()
    kept = np.array(
        cv2.dnn.NMSBoxes(corners_and_sides, candidates[:, 4].tolist(), min_confidence, SAME_IOU), int
    )
    return candidates[kept[np.argsort(-sides[kept].prod(axis=1))], :4]
