"""What the heads should say about one view of one image. A label that the image lacks is marked as unknown."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_export.classes import THING_INDEX
from salient_export.data import Fixations, Sample, masks
from salient_export.labels.density import SIGMA, density_map
from salient_export.training.views import View

MAX_OBJECTS = 48
IGNORE = 255
Targets = dict[str, NDArray[Any]]


def unknown_targets(view: View) -> Targets:
    """The targets of an image without labels.

    Returns:
        owners: uint8 at stride 2: 0, an object's number from 1, or IGNORE.
        boxes (G, 4), classes (G,), object_salient (G,): by object; the last is 1, 0 or -1 for unknown.
        from_mask: Whether the objects are merely the parts of the salient mask.
        salient: uint8 at stride 2, 0..255, valid if has_salient.
        density: (3, h, w) at stride 8 with peak 1: all fixations, early ones, and all under a narrow blur.
        things, stuff: uint8 class indices at stride 8.
        is_empty: Whether the picture is known to show nothing.
    """
    fine, coarse = view.grid(2)[::-1], view.grid(8)[::-1]
    return {
        "owners": np.zeros(fine, np.uint8),
        "boxes": np.zeros((MAX_OBJECTS, 4), np.float32),
        "classes": np.zeros(MAX_OBJECTS, np.int64),
        "object_salient": np.full(MAX_OBJECTS, -1, np.int64),
        "salient": np.zeros(fine, np.uint8),
        "density": np.zeros((3, *coarse), np.float32),
        "things": np.full(coarse, IGNORE, np.uint8),
        "stuff": np.full(coarse, IGNORE, np.uint8),
    } | {flag: np.array(False) for flag in ("from_mask", "has_salient", "is_empty")}


def empty_targets(view: View) -> Targets:
    """The targets of a picture with nothing in it."""
    targets = unknown_targets(view)
    targets["things"][:] = 0
    return targets | {"has_salient": np.array(True), "is_empty": np.array(True)}


def make_targets(sample: Sample, view: View, all_classes: bool) -> Targets:
    """`all_classes` says that the data set labels nearly all of COCO's classes, so that the rest is no thing."""
    targets = unknown_targets(view)
    if sample.annotations is not None:
        _add_objects(targets, sample, view, all_classes)
    if sample.salient_mask is not None:
        targets["salient"] = view.shares(masks.read_binary(sample.salient_mask), 2)
        targets["has_salient"] = np.array(True)
        if sample.annotations is None:
            _add_parts(targets)
    if sample.fixations is not None:
        targets["density"] = _densities(sample.fixations, view, max(sample.width, sample.height))
    for name, path in (("things", sample.things), ("stuff", sample.stuff)):
        if path is not None:
            targets[name] = view.indices(masks.read_indices(path), 8, IGNORE)
    return targets


def _add_objects(targets: Targets, sample: Sample, view: View, all_classes: bool) -> None:
    # Painted from large to small, so that what lies on a table is not part of it.
    ordered = sorted(sample.annotations or (), key=lambda one: -masks.area(one.rle))
    objects = [one for one in ordered if not one.crowd][:MAX_OBJECTS]
    owners = np.zeros((sample.height, sample.width), np.uint8)
    for crowd in (one for one in ordered if one.crowd):
        owners[masks.decode(crowd)] = IGNORE
    for number, one in enumerate(objects, 1):
        owners[masks.decode(one)] = number
    if sample.void is not None:
        owners[masks.read_grey(sample.void) > 0] = IGNORE

    count = len(objects)
    targets["owners"] = view.indices(owners, 2, 0)
    targets["boxes"][:count] = view.boxes(np.array([one.box for one in objects], np.float32))
    targets["classes"][:count] = [one.category for one in objects]
    targets["object_salient"][:count] = [-1 if one.salient is None else one.salient for one in objects]
    things = np.full(256, IGNORE, np.uint8)
    things[0] = 0 if all_classes else IGNORE
    things[1 : count + 1] = [THING_INDEX.get(one.category, IGNORE) for one in objects]
    targets["things"] = things[view.indices(owners, 8, 0)]


def _add_parts(targets: Targets) -> None:
    """Each separate part of a salient mask may be one object, of any class, with a very exact outline."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats((targets["salient"] > 127).view(np.uint8))
    largest = 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:MAX_OBJECTS]
    numbers = np.zeros(len(stats), np.uint8)
    numbers[largest] = np.arange(1, len(largest) + 1)
    corner, extent = stats[largest, :2], stats[largest, 2:4]
    targets["boxes"][: len(largest)] = np.hstack([corner, corner + extent]) / np.tile(parts.shape[::-1], 2)
    targets["owners"], targets["from_mask"] = numbers[np.asarray(parts, np.intp)], np.array(True)


def _densities(fixations: Fixations, view: View, longer_side: int) -> NDArray[np.float32]:
    columns, rows = view.grid(8)
    shares = view.points(fixations.xy)
    inside = ((shares >= 0) & (shares < 1)).all(axis=1)
    early = np.zeros(len(shares), bool)
    if fixations.observer is not None:
        early = np.arange(len(shares)) - np.searchsorted(fixations.observer, fixations.observer) < 4
    sigma = SIGMA * longer_side * columns / (view.window[2] - view.window[0])
    xy = shares * np.array([columns, rows], np.float32)
    parts = ((inside, sigma), (inside & early, 0.7 * sigma), (inside, max(0.45 * sigma, 0.5)))
    return np.stack([density_map(xy[chosen], columns, rows, blur) for chosen, blur in parts])
