"""Makes a whole thing of an object: a plant with its pot, a person with their tie and bag."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.apps.mattes.shapes import (
    Mask,
    dilated,
    distance_to,
    holes,
    hull,
    means,
    opened,
    parts_of,
    percent,
)
from salient_sdk.images.geometry import Box, Size, cells, pixel_box, slices
from salient_sdk.prediction import Instance

Logits = NDArray[np.float32]

BELONGINGS: dict[str | None, set[str | None]] = {
    "person": {
        "tie",
        "backpack",
        "handbag",
        "umbrella",
        "cell phone",
        "tennis racket",
        "baseball bat",
        "baseball glove",
    },
    "potted plant": {"vase", "bowl", "cup", None},
    "vase": {"potted plant", None},
}
"""What goes with an object when it touches it."""

AIRY = {"potted plant", "bicycle"}
"""Detectors outline these with the background that shows through them."""

ENCLOSED, ATTACHED = 0.75, 0.3
"""The share of a smaller object's outline that makes it a part: of any object, and of a salient one without a name."""

CLEAR = np.float32(-8)


def whole_object(
    index: int, instances: Sequence[Instance], saliency: Logits | None, size: Size
) -> tuple[Logits, Box]:
    """Logits over the image for the cut-out of one of its instances, and a box of pixels that holds it."""
    grid = (instances[index].logits if saliency is None else saliency).shape
    layers = [_layer(instance, grid) for instance in instances]
    masks = [layer > 0 for layer in layers]
    members = [index, *(i for i in range(len(masks)) if i != index and _belongs(i, index, instances, masks))]
    logits = np.max([layers[i] for i in members], axis=0)
    if len(members) > 1:  # Each mask fades out where two meet.
        side = 2 * round(percent(logits)) + 1
        logits = np.asarray(cv2.morphologyEx(logits, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)))
    boxes = [pixel_box(instances[i].box, size) for i in members]
    airy = any(instances[i].label in AIRY for i in members)
    if saliency is not None and (own := logits > 0).any() and np.mean(saliency[own] > 0) > 0.5:
        others = np.any([mask for i, mask in enumerate(masks) if i not in members] or [own & False], axis=0)
        logits = _with_saliency(logits, others, saliency, airy)
        x, y, columns, rows = cv2.boundingRect((logits > 0).view(np.uint8))
        boxes.append(cells((x - 2, y - 2, x + columns + 2, y + rows + 2), (grid[1], grid[0]), size[::-1]))
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return logits, (min(x0), min(y0), max(x1), max(y1))


def _layer(instance: Instance, grid: tuple[int, ...]) -> Logits:
    size = (grid[1], grid[0])
    window = slices(cells(pixel_box(instance.box, size), size, grid, margin=1))
    layer = np.full(grid, CLEAR)
    layer[window] = cv2.resize(instance.logits, size)[window]
    return layer


def _belongs(part: int, owner: int, instances: Sequence[Instance], masks: Sequence[Mask]) -> bool:
    rim = dilated(masks[part], percent(masks[part])) & ~masks[part]
    contact = [np.count_nonzero(rim & mask) for mask in masks]
    if not contact[owner]:
        return False
    name, owners_name = instances[part].label, instances[owner].label
    if name in BELONGINGS.get(owners_name, ()) and (name or instances[part].salient):
        rivals = (count for count, one in zip(contact, instances, strict=True) if one.label == owners_name)
        return contact[owner] == max(rivals)
    if (name and name == owners_name) or np.count_nonzero(masks[part]) >= np.count_nonzero(masks[owner]):
        return False
    attached = name is None and instances[part].salient and instances[owner].salient
    share = np.count_nonzero(rim & dilated(masks[owner], percent(rim) / 2)) / np.count_nonzero(rim)
    return bool(share >= (ATTACHED if attached else ENCLOSED))


def _with_saliency(logits: Logits, others: Mask, saliency: Logits, airy: bool) -> Logits:
    """The salient mask is finer than an object's, and knows no classes, so it has the pot and the saucer."""
    own, salient, unit = logits > 0, saliency > 0, percent(logits)
    free = (
        distance_to(own) <= distance_to(others & salient) if (others & salient).any() else np.ones_like(own)
    )
    if not airy:
        # Something larger than the object is what it lies on, and no part of it.
        parts, areas = parts_of(opened(salient & free & ~own, unit))
        free &= own | ~dilated((areas > np.count_nonzero(own))[parts] & (parts > 0), unit)
    parts, areas = parts_of(salient & free)
    joined = (means(own, parts, areas) > 0)[parts] & (parts > 0)
    result = np.where(dilated(joined, unit) & free, saliency, np.minimum(saliency, CLEAR))
    # A limb that is not salient is still the object's. A gap that the salient mask rings is a real one.
    lacking = dilated(opened(own & ~salient & ~(hull(joined) if airy else holes(salient)), 0.7 * unit), unit)
    return np.where(lacking, np.maximum(result, logits), result)
