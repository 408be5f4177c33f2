"""The rank graph's inputs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.decoding import outputs as names
from salient_sdk.decoding.objects import Objects

CUES = (
    "gaze in the mask",
    "early gaze in the mask",
    "gaze in the box, less smaller boxes",
    "early gaze in the box, less smaller boxes",
    "gaze in the whole box",
    "peak gaze in the mask",
    "mask area",
    "box area",
    "confidence",
    "salience",
    "has no class",
)
"""The columns of `cues`. Shares of gaze and area are logarithms, moved to lie around 0."""
GAZE_CUES = 6
CLAIM = 0.85
"""The share of its gaze that a box takes from those around it: who looks at the soup also looks at the bowl."""


def describe(objects: Objects, image: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[np.float32]]:
    """Describes N > 0 objects from the network's outputs for their image.

    Returns:
        objects: (N, D + C), the trunk's embedding and the mean scene context under the mask.
        cues: (N, len(CUES)); the gaze columns are 0 for a network without attention.
        boxes: (N, 4) in 0..1.
        scene: (C,), the mean scene context.
    """
    features = image[names.FEATURES]
    masks = _pool((objects.logits > 0).astype(np.float32), 2)
    coarse = _pool(masks, 2)
    pooled = np.einsum("nhw,chw->nc", coarse, features) / coarse.sum(axis=(1, 2))[:, None]
    box_area = np.prod(objects.boxes[:, 2:] - objects.boxes[:, :2], axis=1)

    gaze = np.zeros((len(objects), GAZE_CUES))
    if names.ATTENTION in image:
        gaze = _log_share(_gaze(masks, objects, box_area, image[names.ATTENTION]))
    areas = _log_share(np.stack([masks.mean(axis=(1, 2)), box_area], axis=1))
    cues = np.column_stack([gaze, areas, 4 * objects.confidence - 3, objects.salience, objects.classes == 0])
    inputs = {
        "objects": np.concatenate([objects.embeddings, pooled], axis=1),
        "cues": cues,
        "boxes": objects.boxes,
        "scene": features.mean(axis=(1, 2)),
    }
    return {name: np.ascontiguousarray(value, np.float32) for name, value in inputs.items()}


def _gaze(
    masks: NDArray[np.float32],
    objects: Objects,
    box_area: NDArray[np.float32],
    logits: NDArray[np.float32],
) -> NDArray[np.float64]:
    density = np.exp(logits - logits.max(axis=(1, 2), keepdims=True))
    peak = (masks * density[0]).max(axis=(1, 2))
    density /= density.sum(axis=(1, 2), keepdims=True)
    boxes, (rows, columns) = objects.boxes, density.shape[1:]
    down, across = _coverage(boxes[:, 1], boxes[:, 3], rows), _coverage(boxes[:, 0], boxes[:, 2], columns)
    whole = down[:, :, None] * across[:, None]
    own, unclaimed = np.empty_like(whole), np.ones((rows, columns), np.float32)
    for i in np.argsort(box_area):
        own[i] = whole[i] * unclaimed
        unclaimed -= CLAIM * objects.confidence[i] * own[i]
    in_mask, in_own, in_whole = (np.einsum("nhw,chw->nc", part, density) for part in (masks, own, whole))
    return np.column_stack([in_mask, in_own, in_whole[:, 0], peak / 4])


def _coverage(start: NDArray[np.float32], end: NDArray[np.float32], cells: int) -> NDArray[np.float32]:
    """(N, cells): the share of each cell that lies between `start` and `end`."""
    edges = np.arange(cells, dtype=np.float32)
    return np.clip(end[:, None] * cells - edges, 0, 1) - np.clip(start[:, None] * cells - edges, 0, 1)


def _pool(maps: NDArray[np.float32], factor: int) -> NDArray[np.float32]:
    count, rows, columns = maps.shape
    size = (columns // factor, count * rows // factor)
    pooled = cv2.resize(maps.reshape(-1, columns), size, interpolation=cv2.INTER_AREA)
    return np.asarray(pooled, np.float32).reshape(count, rows // factor, -1)


def _log_share(share: NDArray[Any]) -> NDArray[np.float64]:
    return np.log((share + 1e-3) / 0.05)
