"""Labels one image's objects from its fixations, and applies the thesis's filters to the image."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np

from salient_export.data import masks
from salient_export.data.sample import Annotation, Fixations, Sample
from salient_export.labels.ranks import object_scores, rank_order
from salient_export.labels.salient_objects import salient_objects
from salient_sdk.coco import COCO_IDS
from salient_sdk.results.ranking import RANK_GREYS

if TYPE_CHECKING:
    from salient_sdk import Model


def with_model_objects(sample: Sample, model: Model) -> Sample:
    """The sample with every object that the model finds, marked as model-labelled."""
    found = [(one.rle, one.label) for one in model.rank_objects(sample.image, top_k=None)]
    objects = [
        Annotation(masks.bounds(rle), rle, COCO_IDS.get(label or "", 0), label=label, model_labelled=True)
        for rle, label in found
    ]
    # In the model's own order, its ranking would leak into the labels through ties.
    return replace(sample, annotations=tuple(sorted(objects, key=lambda one: one.box)))


def with_ranks(sample: Sample, fixations: Fixations, method: str) -> Sample:
    """The sample with ranks 1 to 5 on its objects (section 5.2.1). Crowds are never ranked."""
    single, crowds = _apart(sample)
    shapes = masks.decode_all(single, sample)
    ranks = rank_order(object_scores(fixations, shapes, method), shapes, fixations, len(RANK_GREYS))
    ranks += [0] * len(crowds)
    objects = tuple(replace(one, rank=rank) for one, rank in zip(single + crowds, ranks, strict=True))
    return replace(sample, annotations=objects, rank_map=None)


def with_salience(sample: Sample, fixations: Fixations, background: Collection[str]) -> Sample:
    """The sample with its objects marked salient or not (section 7.2.1). Crowds are never salient."""
    single, crowds = _apart(sample)
    names = {name.casefold() for name in background}
    behind = np.array([(one.label or "").casefold() in names for one in single], bool)
    flags = salient_objects(fixations, masks.decode_all(single, sample), behind).tolist() + [False] * len(
        crowds
    )
    objects = tuple(replace(one, salient=flag) for one, flag in zip(single + crowds, flags, strict=True))
    return replace(sample, annotations=objects, salient_mask=None)


def rank_filter(sample: Sample) -> str | None:
    """Why section 5.4 leaves a ranked image out, if it does."""
    single, _ = _apart(sample)
    if not single:
        return "no objects"
    if any(_encloses(outer, inner) for outer, inner in permutations(single, 2)):
        return "an object lies wholly inside another"
    if sum(bool(one.rank) for one in single) < 2:
        return "fewer than two ranked objects"
    return None


def salience_filter(sample: Sample) -> str | None:
    """Why section 7.2.1 leaves an image out, if it does."""
    single, _ = _apart(sample)
    if len(single) < 4:
        return "fewer than four objects"
    if len({one.label for one in single}) < 2:
        return "fewer than two classes"
    if not any(one.salient for one in single):
        return "no salient object"
    return None


def _apart(sample: Sample) -> tuple[list[Annotation], list[Annotation]]:
    objects = sample.annotations or ()
    return [one for one in objects if not one.crowd], [one for one in objects if one.crowd]


def _encloses(outer: Annotation, inner: Annotation) -> bool:
    (left, top, right, bottom), (x0, y0, x1, y1) = outer.box, inner.box
    if not (left <= x0 and top <= y0 and x1 <= right and y1 <= bottom):
        return False
    return not np.any(masks.decode(inner) & ~masks.decode(outer))
