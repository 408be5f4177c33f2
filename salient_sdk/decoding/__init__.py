"""From the graphs' outputs to a `Prediction`. Training uses the same steps to see what users will."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import salient_sdk.decoding.outputs as names
from salient_sdk.decoding.descriptors import describe
from salient_sdk.decoding.faces import find_faces
from salient_sdk.decoding.objects import Objects, find_objects
from salient_sdk.prediction import Instance, Prediction
from salient_sdk.thresholds import Thresholds

Tensors = Mapping[str, NDArray[Any]]


def decode(
    outputs: Tensors,
    ranker: Callable[[dict[str, NDArray[Any]]], Tensors] | None,
    labels: Sequence[str],
    thing_labels: Sequence[str],
    thresholds: Thresholds,
) -> Prediction:
    """Takes the network's outputs for a batch of one, and a function that runs the rank graph."""
    image = {name: tensor[0] for name, tensor in outputs.items()}
    instances: tuple[Instance, ...] | None = None
    if names.MASKS in image:
        objects = find_objects(image, thresholds)
        # A model that was trained without gaze or ranks can only order by how sure it is.
        scores = objects.confidence * (1 + objects.salience) / 2
        if ranker is not None and len(objects):
            (scores,) = ranker(describe(objects, image)).values()
        instances = _ranked(objects, scores, labels)
    return Prediction(
        instances=instances,
        saliency=image[names.SALIENCY][0] if names.SALIENCY in image else None,
        attention=np.exp(image[names.ATTENTION][0] - image[names.ATTENTION][0].max())
        if names.ATTENTION in image
        else None,
        regions=image.get(names.REGIONS),
        restriction=image[names.RESTRICTION][0] if names.RESTRICTION in image else None,
        things=image[names.THINGS].astype(np.uint8) if names.THINGS in image else None,
        stuff=image[names.STUFF].astype(np.uint8) if names.STUFF in image else None,
        thing_labels=tuple(thing_labels),
        faces=find_faces(image[names.FACES], thresholds.min_face_confidence)
        if names.FACES in image
        else None,
    )


def _ranked(objects: Objects, scores: NDArray[np.float32], labels: Sequence[str]) -> tuple[Instance, ...]:
    instances = []
    ceiling = 1.0
    for i in np.argsort(-scores, kind="stable"):
        score = min(max(float(scores[i]), 1e-6), ceiling)
        ceiling = score * (1 - 1e-4)  # so that no two scores tie
        x0, y0, x1, y1 = objects.boxes[i].tolist()
        instances.append(
            Instance(
                box=(x0, y0, x1, y1),
                logits=objects.logits[i],
                label=labels[objects.classes[i]] or None,
                confidence=min(float(objects.confidence[i]), 1.0),
                score=score,
                salient=bool(objects.salience[i] > 0.5),
            )
        )
    return tuple(instances)
