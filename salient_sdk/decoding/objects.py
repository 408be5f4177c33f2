"""From overlapping proposals and the salient foreground to a set of distinct objects."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.coco import COCO_IDS
from salient_sdk.decoding import outputs as names
from salient_sdk.decoding.overlaps import LIMIT, distinct, separate
from salient_sdk.decoding.unexplained import unexplained
from salient_sdk.thresholds import Thresholds

MIN_CELLS = 2
BACKDROP = 0.35
"""An object with less of it salient does not explain that part: it is a leaf, and the part is a beetle."""


@dataclass(frozen=True)
class Objects:
    """N objects.

    Attributes:
        logits: (N, h, w).
        boxes: (N, 4) in 0..1.
        classes: (N,), 0 for no known class.
        confidence, salience: (N,) in 0..1.
        embeddings: (N, D), zeros for an object that no proposal found.
    """

    logits: NDArray[np.float32]
    boxes: NDArray[np.float32]
    classes: NDArray[np.int32]
    confidence: NDArray[np.float32]
    salience: NDArray[np.float32]
    embeddings: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.logits)

    def __getitem__(self, index: NDArray[Any]) -> Objects:
        return Objects(*(getattr(self, field.name)[index] for field in fields(self)))

    def __add__(self, other: Objects) -> Objects:
        return Objects(
            *(np.concatenate([getattr(self, f.name), getattr(other, f.name)]) for f in fields(self))
        )


def find_objects(image: Mapping[str, NDArray[Any]], thresholds: Thresholds) -> Objects:
    """Takes the network's outputs for one image, without the batch axis. The masks come out disjoint."""
    confidence = image[names.CONFIDENCE]
    salience = image.get(names.SALIENCE, np.zeros_like(confidence))
    classes = image[names.CLASSES]
    if names.NAME_CONFIDENCE in image:
        classes = classes * (image[names.NAME_CONFIDENCE] >= thresholds.min_name_confidence)
    objects = Objects(
        image[names.MASKS], image[names.BOXES], classes, confidence, salience, image[names.EMBEDDINGS]
    )
    objects = objects[
        np.argsort(-confidence, kind="stable")[: np.count_nonzero(confidence >= thresholds.min_confidence)]
    ]
    np.clip(objects.logits, -LIMIT, LIMIT, out=objects.logits)
    objects = objects[distinct(objects.logits, objects.classes, thresholds)]

    if names.SALIENCY in image:
        saliency = np.asarray(
            cv2.resize(image[names.SALIENCY][0], image[names.MASKS].shape[:0:-1]), np.float32
        )
        salient = saliency > 0
        shares = np.array(
            [np.count_nonzero(mask & salient) / np.count_nonzero(mask) for mask in objects.logits > 0]
        )
        # The instance network and the final map vote, so that the flag agrees with the mask that users see.
        objects.salience[:] = (objects.salience + 2 * shares) / 3
        if thresholds.salient_leftovers:
            # The salient part of a person is their face.
            known = objects.logits[(shares >= BACKDROP) | (objects.classes == COCO_IDS["person"])]
            objects = objects + _unknown(*unexplained(saliency, known), objects.embeddings.shape[1])
            objects = objects[objects.confidence >= thresholds.min_confidence]

    separate(objects.logits, thresholds.on_top)
    if thresholds.speck_share:
        for logits in objects.logits:
            mask = logits > 0
            logits[mask ^ without_specks(mask, thresholds.speck_share)] *= -1
    masks = objects.logits > 0
    _widen(objects.boxes, masks)
    return objects[np.array([np.count_nonzero(mask) >= MIN_CELLS for mask in masks], bool)]


def _unknown(logits: NDArray[np.float32], confidence: NDArray[np.float32], width: int) -> Objects:
    count = len(logits)
    no_boxes = np.tile(np.array([1, 1, 0, 0], np.float32), (count, 1))
    salient, blank = np.ones(count, np.float32), np.zeros((count, width), np.float32)
    return Objects(logits, no_boxes, np.zeros(count, np.int32), confidence, salient, blank)


def without_specks(mask: NDArray[np.bool_], share: float) -> NDArray[np.bool_]:
    """The mask less its loose pieces that are smaller than that share of the largest."""
    count, pieces = cv2.connectedComponents(mask.view(np.uint8))
    if count <= 2:
        return mask
    numbers = np.asarray(pieces, np.intp)
    areas = np.bincount(numbers.ravel())[1:]
    return np.append(False, areas >= share * areas.max())[numbers]


def _widen(boxes: NDArray[np.float32], masks: NDArray[np.bool_]) -> None:
    """Grows each proposal's box over its mask. It never shrinks: a table's box holds the dishes on it too."""
    rectangles = np.array([cv2.boundingRect(mask) for mask in masks.view(np.uint8)]).reshape(-1, 4)
    corners, size = rectangles[:, :2], masks.shape[:0:-1]
    boxes[:, :2] = np.minimum(boxes[:, :2], corners / size)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], (corners + rectangles[:, 2:]) / size)
