"""Finds objects outside the detector's classes: salient areas that no proposal covers."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.decoding.overlaps import LIMIT

MIN_IMAGE_SHARE = 0.002
MIN_SALIENT_SHARE = 0.12
"""Of all that is salient. Less is a rim or a limb that an object's mask missed."""
MIN_CONFIDENCE = 0.8

_SQUARE = np.ones((3, 3), np.uint8)


def unexplained(
    saliency: NDArray[np.float32], known: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Salient logits (h, w) and those of the known objects (N, h, w) -> new logits (U, h, w), confidences (U,)."""
    rest = np.minimum(np.maximum(saliency, -LIMIT), -known.max(axis=0, initial=-LIMIT))
    free = (rest > 0).view(np.uint8)
    # The rim along a known object goes; thin parts elsewhere, such as stems and legs, stay.
    near_known = cv2.dilate(np.asarray((known > 0).any(axis=0), np.uint8), _SQUARE)
    free = np.where(near_known, cv2.morphologyEx(free, cv2.MORPH_OPEN, _SQUARE), free)
    _, parts, stats, _ = cv2.connectedComponentsWithStats(free)
    smallest = max(MIN_IMAGE_SHARE * saliency.size, MIN_SALIENT_SHARE * np.count_nonzero(saliency > 0))

    logits, confidences = [], []
    for part in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= smallest):
        mask = parts == part
        confidence = np.mean(1 / (1 + np.exp(-saliency[mask])))
        if confidence >= MIN_CONFIDENCE:
            logits.append(np.where(cv2.dilate(mask.view(np.uint8), _SQUARE), rest, -LIMIT))
            confidences.append(confidence)
    return np.array(logits, np.float32).reshape(-1, *saliency.shape), np.array(confidences, np.float32)
