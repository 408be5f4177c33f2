"""The rank network's training data: the objects that the runtime finds, with the attention that people gave them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from salient_export.data import Annotation, Sample, masks
from salient_export.labels.ranks import DISTINCT_OBJECTS
from salient_export.metrics.overlap import mask_iou, match
from salient_export.teachers.gaze_order import attention_paid, catchments, labelled_objects, with_reference
from salient_export.training.precision import mixed_precision
from salient_export.training.run import TrainedModel
from salient_sdk.decoding.descriptors import describe
from salient_sdk.decoding.objects import Objects, find_objects
from salient_sdk.images import load_image
from salient_sdk.preprocess import network_input

UNORDERED_WEIGHT = 0.5
"""Fixations without order say less about the order of attention."""
UNCONFIRMED = 0.4
"""What is left of its gaze to a mask that fits no labelled object: it is likely a part, or a backdrop."""


def has_ranks(sample: Sample) -> bool:
    """Whether the image can teach the rank network."""
    return sample.fixations is not None or any(one.rank for one in sample.annotations or ())


@torch.no_grad()
def collect_examples(
    model: TrainedModel, samples: Sequence[Sample], device: torch.device
) -> dict[str, Tensor]:
    """The rank graph's inputs for each image, padded to the most objects of any.

    With them come `wanted` (E, N) in 0..1 and -1 for an empty slot, `weight` (E,), and `image` (E,), the
    index of the sample. For scoring, `reference` (E, N) is an object's rank among the image's `references` (E,), or 0.
    """
    network = model.network.to(device).eval()
    examples = []
    for index, sample in enumerate(tqdm(samples, "objects to rank", mininterval=1)):
        pixels = model.recipe.pixels
        image = torch.from_numpy(network_input(load_image(sample.image, pixels=pixels).preview, pixels)).to(
            device
        )
        with mixed_precision(model.recipe.schedule, device):
            named = network(image)
        outputs = {k: (v.float() if v.is_floating_point() else v)[0].cpu().numpy() for k, v in named.items()}
        objects = find_objects(outputs, model.recipe.decoding)
        if len(objects):
            examples.append(describe(objects, outputs) | _labels(sample, objects) | {"image": index})
    if not examples:
        return {}
    columns = {name: [torch.as_tensor(example[name]) for example in examples] for name in examples[0]}
    return {
        name: torch.stack(values)
        if name in ("scene", "weight", "image", "references")
        else pad_sequence(values, batch_first=True, padding_value=-1 if name == "wanted" else 0)
        for name, values in columns.items()
    }


def _labels(sample: Sample, objects: Objects) -> dict[str, Any]:
    size = sample.width, sample.height
    found = np.array([cv2.resize(logits, size) > 0 for logits in objects.logits])

    def matches(labelled: Sequence[Annotation]) -> NDArray[np.intp]:
        """For each object that was found, its index among those, or -1."""
        return match(mask_iou(found, masks.decode_all(labelled, sample)))

    ranked = [one for one in sample.annotations or () if one.rank]
    if ranked or sample.fixations is None:
        values = [1 - ((one.rank or 0) - 0.5) / max(DISTINCT_OBJECTS, len(ranked)) for one in ranked]
        wanted, weight = np.array([*values, 0])[matches(ranked)], 1.0
    else:
        wanted = attention_paid(sample.fixations, catchments(found))
        weight = UNORDERED_WEIGHT if sample.fixations.observer is None else 1.0
        if sample.taught is not None:
            wanted = wanted * np.where(matches(labelled_objects(sample)) >= 0, 1, UNCONFIRMED)
    reference = with_reference(sample).reference_objects or ()
    return {
        "wanted": wanted.astype(np.float32),
        "weight": weight,
        "reference": matches(reference) + 1,
        "references": len(reference),
    }
