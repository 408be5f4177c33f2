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
TAUGHT = 0.4
"""The weight of a teacher's map, where that of a label is 1."""
PARTLY = 0.2
"""The weight of the background in an image whose labels may leave objects out."""
Targets = dict[str, NDArray[Any]]


def unknown_targets(view: View) -> Targets:
    """The targets of an image without labels.

    Returns:
        owners: uint8 at stride 2: 0, an object's number from 1, or IGNORE.
        boxes (G, 4), classes (G,), object_salient (G,): by object; the last is 1, 0 or -1 for unknown.
        named: (G,), whether the class is known; 0 then says that no COCO name fits.
        complete: 0..1, how sure it is that there are no other objects.
        from_mask: Whether the objects are merely the parts of the salient mask.
        faces: (G, 4), valid if has_faces.
        salient: uint8 at stride 2, 0..255, with the weight salient_weight.
        density: (3, h, w) at stride 8 with peak 1: all fixations, early ones, and all under a narrow blur.
            It has the weight gaze_weight, and a map gives only the last.
        things, stuff: uint8 class indices at stride 8.
        is_empty: Whether the picture is known to show nothing.
    """
    fine, coarse = view.grid(2)[::-1], view.grid(8)[::-1]
    return {
        "owners": np.zeros(fine, np.uint8),
        "boxes": np.zeros((MAX_OBJECTS, 4), np.float32),
        "classes": np.zeros(MAX_OBJECTS, np.int64),
        "object_salient": np.full(MAX_OBJECTS, -1, np.int64),
        "named": np.zeros(MAX_OBJECTS, bool),
        "faces": np.zeros((MAX_OBJECTS, 4), np.float32),
        **{weight: np.zeros((), np.float32) for weight in ("complete", "salient_weight", "gaze_weight")},
        "salient": np.zeros(fine, np.uint8),
        "density": np.zeros((3, *coarse), np.float32),
        "things": np.full(coarse, IGNORE, np.uint8),
        "stuff": np.full(coarse, IGNORE, np.uint8),
    } | {flag: np.array(False) for flag in ("from_mask", "has_faces", "is_empty")}


def empty_targets(view: View) -> Targets:
    """The targets of a picture with nothing in it."""
    targets = unknown_targets(view)
    targets["things"][:] = 0
    for key in ("complete", "salient_weight", "has_faces", "is_empty"):
        targets[key][...] = 1
    return targets


def product_targets(view: View, opacity: NDArray[np.uint8]) -> Targets:
    """The targets of a picture that shows one thing, of any class, with that opacity."""
    targets = unknown_targets(view)
    targets["salient"] = np.asarray(cv2.resize(opacity, view.grid(2), interpolation=cv2.INTER_AREA))
    targets["salient_weight"][...] = targets["complete"][...] = 1
    add_object(targets, opacity > 127)
    targets["named"][:] = False
    return targets


def add_object(targets: Targets, area: NDArray[np.bool_], category: int = 0) -> None:
    """Lays an object, bool at the view's size, over the others. By default no COCO name fits it."""
    used = np.flatnonzero(targets["boxes"].any(axis=1))
    index, cells = min(int(used.max(initial=-1)) + 1, MAX_OBJECTS - 1), area[1::2, 1::2]
    targets["owners"][targets["owners"] == index + 1] = IGNORE
    targets["owners"][cells] = index + 1
    targets["boxes"][index] = _bounds(cells)
    targets["classes"][index], targets["named"][index], targets["object_salient"][index] = category, True, -1


def make_targets(sample: Sample, view: View, all_classes: bool) -> Targets:
    """`all_classes` says that the data set labels nearly all of COCO's classes, so that the rest is no thing."""
    targets = unknown_targets(view)
    has_objects = sample.annotations is not None or sample.taught is not None
    if has_objects:
        _add_objects(targets, sample, view, all_classes or sample.taught is not None)
        targets["complete"][...] = PARTLY if sample.taught is None else 1
    if sample.salient_mask is not None:
        targets["salient"] = view.shares(masks.read_binary(sample.salient_mask), 2)
        targets["salient_weight"][...] = 1
        if not has_objects:
            _add_parts(targets)
            targets["complete"][...] = PARTLY
    elif sample.taught_mask is not None:
        targets["salient"] = view.values(
            masks.read_grey(sample.taught_mask), (sample.width, sample.height), 2
        )
        targets["salient_weight"][...] = TAUGHT
    if sample.fixations is not None:
        targets["density"] = _densities(sample.fixations, view, max(sample.width, sample.height))
        targets["gaze_weight"][...] = 1
    elif path := sample.attention or sample.taught_attention:
        density = view.values(masks.read_grey(path), (sample.width, sample.height), 8).astype(np.float32)
        # Published maps are blurred more widely than the head's target. A square narrows a Gaussian.
        targets["density"][2] = (density / max(float(density.max()), 1)) ** (2 if sample.attention else 1)
        targets["gaze_weight"][...] = 0.7 if sample.attention else TAUGHT
    if sample.faces is not None:
        faces = np.array(sample.faces, np.float32).reshape(-1, 4)
        faces = faces[np.argsort(faces[:, 1] - faces[:, 3])[:MAX_OBJECTS]]
        targets["faces"][: len(faces)], targets["has_faces"][...] = view.boxes(faces), True
    for name, path in (("things", sample.things), ("stuff", sample.stuff)):
        if path is not None:
            targets[name] = view.indices(masks.read_indices(path), 8, IGNORE)
    return targets


def _add_objects(targets: Targets, sample: Sample, view: View, all_classes: bool) -> None:
    # Painted from large to small, so that what lies on a table is not part of it.
    ordered = sorted(
        (*(sample.annotations or ()), *(sample.taught or ())), key=lambda one: -masks.area(one.rle)
    )
    objects = [one for one in ordered if not one.crowd][:MAX_OBJECTS]
    owners = np.zeros((sample.height, sample.width), np.uint8)
    crowds = [(IGNORE, one) for one in ordered if one.crowd]
    for number, one in (*crowds, *enumerate(objects, 1)):
        masks.paint(owners, one, number)
    if sample.void is not None:
        owners[masks.read_grey(sample.void) > 0] = IGNORE

    count = len(objects)
    targets["owners"] = view.indices(owners, 2, 0)
    for index in range(count):  # Of what the view shows.
        targets["boxes"][index] = _bounds(targets["owners"] == index + 1)
    targets["named"][:count] = [bool(one.label or one.category or one.model_labelled) for one in objects]
    targets["classes"][:count] = [one.category for one in objects]
    targets["object_salient"][:count] = [-1 if one.salient is None else one.salient for one in objects]
    things = np.full(256, IGNORE, np.uint8)
    things[0] = 0 if all_classes else IGNORE
    things[1 : count + 1] = [
        THING_INDEX.get(one.category, 0 if one.model_labelled else IGNORE) for one in objects
    ]
    targets["things"] = things[view.indices(owners, 8, 0)]


def _bounds(mask: NDArray[np.bool_]) -> NDArray[np.float64]:
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8))
    return np.array([x, y, x + width, y + height]) / (mask.shape[::-1] * 2)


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
