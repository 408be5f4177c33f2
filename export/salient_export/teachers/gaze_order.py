"""The order in which people looked at objects of any class, by the rule of `reference_objects.json`."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from salient_export.data import Annotation, Fixations, Sample, masks
from salient_export.labels.ranks import DISTINCT_OBJECTS, fixated_objects, object_scores
from salient_export.metrics.ranking import LEVELS
from salient_export.teachers.merging import NEAR
from salient_export.teachers.shapes import Shape
from salient_sdk.apps.mattes.shapes import distance_to

FEWEST_OBSERVERS = 0.25


def catchments(shapes: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Grows (N, H, W) over the pixels nearest to each: an eye tracker errs by more than many objects are wide."""
    distances = np.stack([distance_to(shape) for shape in shapes])
    return (distances == distances.min(axis=0)) & (distances <= NEAR * max(shapes.shape[1:]))


def attention_paid(fixations: Fixations, areas: NDArray[np.bool_]) -> NDArray[np.float64]:
    """DistFixSeq of each of (N, H, W) in 0..1, or an estimate of it for fixations without order."""
    if fixations.observer is not None:
        return object_scores(fixations, areas) / DISTINCT_OBJECTS
    hits = fixated_objects(fixations, areas)
    share = np.bincount(hits[hits >= 0], minlength=len(areas)) / max(len(hits), 1)
    return 0.85 * (1 - (1 - share) ** 4)  # A person visits an object at least once in about four tries.


def labelled_objects(sample: Sample) -> list[Annotation]:
    """People's and the teachers', without crowds and large backdrops."""
    every = (*(sample.annotations or ()), *(sample.taught or ()))
    return [one for one in every if not (one.crowd or Shape(masks.decode(one), one.label).is_backdrop)]


def with_reference(sample: Sample) -> Sample:
    """Gives a training image with ordered fixations and labelled objects a reference to make choices on."""
    fixations, objects = sample.fixations, labelled_objects(sample)
    if fixations is None or fixations.observer is None or not objects:
        return sample
    areas = catchments(masks.decode_all(objects, sample))
    hits, observers = fixated_objects(fixations, areas), fixations.observer
    order = np.argsort(-attention_paid(fixations, areas), kind="stable")
    seen = [i for i in order if len(set(observers[hits == i])) >= FEWEST_OBSERVERS * len(set(observers))]
    return replace(sample, reference_objects=tuple(objects[i] for i in seen[:LEVELS]))
