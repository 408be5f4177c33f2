"""From the graphs' outputs to a `Prediction`. Training uses the same steps to see what users will."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salient_sdk.decoding.descriptors import describe
from salient_sdk.decoding.objects import Objects, find_objects
from salient_sdk.prediction import Instance, Prediction

Tensors = Mapping[str, NDArray[Any]]


def decode(
    outputs: Tensors,
    ranker: Callable[[dict[str, NDArray[Any]]], Tensors] | None,
    labels: Sequence[str],
    thing_labels: Sequence[str],
) -> Prediction:
    """Takes the network's outputs for a batch of one, and a function that runs the rank graph."""
    image = {name: tensor[0] for name, tensor in outputs.items()}
    instances: tuple[Instance, ...] | None = None
    if "masks" in image:
        objects = find_objects(image)
        # A model that was trained without gaze or ranks can only order by how sure it is.
        scores = objects.confidence * (1 + objects.salience) / 2
        if ranker is not None and len(objects):
            (scores,) = ranker(describe(objects, image)).values()
        instances = _ranked(objects, scores, labels)
    return Prediction(
        instances=instances,
        saliency=image["saliency"][0] if "saliency" in image else None,
        attention=np.exp(image["attention"][0] - image["attention"][0].max())
        if "attention" in image
        else None,
        regions=image.get("regions"),
        restriction=image["restriction"][0] if "restriction" in image else None,
        things=image["things"].astype(np.uint8) if "things" in image else None,
        stuff=image["stuff"].astype(np.uint8) if "stuff" in image else None,
        thing_labels=tuple(thing_labels),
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
