"""Joins what people labelled with what each teacher found. People win."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_export.teachers.shapes import Mask, Shape, union
from salient_sdk.apps.mattes.shapes import distance_to

NEAR = 0.02
"""Gaze within this share of the longer side of an object is on it."""
MIN_PEAK, MOST_PEAKS = 0.1, 8
EXPLAINED = 0.5


def fitted_to_salient(shapes: Sequence[Shape], salient: Mask) -> list[Shape]:
    """Gives a model's objects the exact outline of a drawn salient mask, and makes objects of what they miss."""
    fitted = [
        replace(shape, mask=shape.mask & ~salient) for shape in shapes if shape.share_in(salient) < EXPLAINED
    ]
    named = [shape for shape in shapes if shape.label and shape.share_in(salient) >= EXPLAINED]
    # Thin gaps, as where a branch passes before a bird, do not part an object.
    gap = 0.008 * max(salient.shape)
    count, parts = cv2.connectedComponents((distance_to(salient) < gap).view(np.uint8))
    for part in (salient & (parts == number) for number in range(1, count)):
        if np.count_nonzero(part) < 0.03 * np.count_nonzero(salient):
            fitted.append(Shape(part, doubtful=True))
            continue
        fitted += _shared_out(part, [shape for shape in named if shape.share_in(part) > 0.1])
    # An object in several parts, such as a horse behind a post, comes back as one.
    return [shape for shape in _rejoined(fitted, named) if shape.area]


def _shared_out(part: Mask, named: Sequence[Shape]) -> list[Shape]:
    """Each pixel goes to the nearest object, unless it is in a large piece that none of them is near."""
    covered = union(named, part.shape)
    if Shape(part).share_in(covered) < 0.3:
        return [Shape(part)]
    distances = np.stack([distance_to(shape.mask) for shape in named])
    far = part & (distances.min(axis=0) > NEAR * max(part.shape))
    rest = part & ~covered & (distance_to(far) <= NEAR * max(part.shape))
    if np.count_nonzero(far) < 0.2 * np.count_nonzero(part):
        rest[:] = False
    nearest = distances.argmin(axis=0)
    own = [Shape(part & ~rest & (nearest == index), shape.label) for index, shape in enumerate(named)]
    return [*own, Shape(rest)]


def _rejoined(pieces: Sequence[Shape], named: Sequence[Shape]) -> list[Shape]:
    whole: dict[int, Shape] = {}
    for index, piece in enumerate(pieces):
        homes = [
            i for i, one in enumerate(named) if piece.label == one.label and piece.share_in(one.mask) > 0.5
        ]
        key = -1 - homes[0] if homes else index
        whole[key] = replace(piece, mask=piece.mask | whole[key].mask) if key in whole else piece
    return list(whole.values())


def unexplained_peaks(attention: NDArray[np.float32], shapes: Sequence[Shape]) -> NDArray[np.float64]:
    """The highest peaks of a map (H, W) in 0..1 that lie on no object: (N, 2) in shares of its sides."""
    reach = NEAR * max(attention.shape)
    objects = union((shape for shape in shapes if not (shape.doubtful or shape.is_backdrop)), attention.shape)
    highest = cv2.dilate(attention, np.ones((2 * round(reach) + 1,) * 2, np.uint8))
    peaks = (attention >= highest) & (attention >= MIN_PEAK) & (distance_to(objects) > reach / 2)
    # A map of whole numbers has flat tops.
    centres = cv2.connectedComponentsWithStats(cv2.dilate(peaks.view(np.uint8), np.ones((5, 5), np.uint8)))[
        3
    ][1:]
    heights = attention[centres[:, 1].astype(int), centres[:, 0].astype(int)]
    return (centres[np.argsort(-heights)[:MOST_PEAKS]] + 0.5) / attention.shape[::-1]


def new_objects(found: Sequence[Mask], known: Sequence[Shape]) -> list[Shape]:
    """Those of the segmenter's masks that neither repeat a known object nor are a part of one, or of each other."""
    kept: list[Shape] = []
    objects = [shape for shape in known if not (shape.doubtful or shape.is_backdrop)]
    for shape in sorted(map(Shape, found), key=lambda shape: -shape.area):
        if shape.share_in(union([*objects, *kept], shape.mask.shape)) < EXPLAINED:
            # A detection that was too faint to count is borne out, and lends its name.
            twins = [one for one in known if min(one.share_in(shape.mask), shape.share_in(one.mask)) > 0.7]
            kept.append(replace(shape, label=twins[0].label if twins else None))
    return kept


def doubts_at(peaks: NDArray[np.floating], size: tuple[int, ...]) -> list[Shape]:
    """Something draws the eye there, and no segmenter has said what."""
    discs = np.zeros(size, np.uint8)
    for x, y in np.round(peaks * size[::-1]).astype(int).tolist():
        cv2.circle(discs, (x, y), round(4 * NEAR * max(size)), 1, cv2.FILLED)
    return [Shape(discs.view(bool), doubtful=True)] if len(peaks) else []
