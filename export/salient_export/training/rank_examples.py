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

from salient_export.data import Fixations, Sample, masks
from salient_export.labels.ranks import DISTINCT_OBJECTS, object_scores
from salient_export.metrics.overlap import mask_iou
from salient_export.training.precision import mixed_precision
from salient_export.training.run import TrainedModel
from salient_sdk.decoding.descriptors import CLAIM, describe
from salient_sdk.decoding.objects import Objects, find_objects
from salient_sdk.images import load_image
from salient_sdk.preprocess import network_input

UNORDERED_WEIGHT = 0.5
"""Fixations without order say less about the order of attention."""


def has_ranks(sample: Sample) -> bool:
    """Whether the image can teach the rank network."""
    return sample.fixations is not None or any(one.rank for one in sample.annotations or ())


@torch.no_grad()
def collect_examples(
    model: TrainedModel, samples: Sequence[Sample], device: torch.device
) -> dict[str, Tensor]:
    """The rank graph's inputs for each image, padded to the most objects of any.

    With them come `wanted` (E, N) in 0..1 and -1 for an empty slot, `weight` (E,), and `image` (E,), the
    index of the sample.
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
        objects = find_objects(outputs)
        if len(objects):
            wanted, weight = _wanted(sample, objects)
            inputs = describe(objects, outputs)
            examples.append(inputs | {"wanted": wanted.astype(np.float32), "weight": weight, "image": index})
    if not examples:
        return {}
    columns = {name: [torch.as_tensor(example[name]) for example in examples] for name in examples[0]}
    return {
        name: torch.stack(values)
        if name in ("scene", "weight", "image")
        else pad_sequence(values, batch_first=True, padding_value=-1 if name == "wanted" else 0)
        for name, values in columns.items()
    }


def _wanted(sample: Sample, objects: Objects) -> tuple[NDArray[Any], float]:
    ranked = [one for one in sample.annotations or () if one.rank]
    if ranked or sample.fixations is None:
        found = objects.logits > 0
        labelled = np.array(
            [cv2.resize(masks.decode(one).view(np.uint8), found.shape[:0:-1]) for one in ranked]
        )
        iou = mask_iou(found, labelled > 0)
        values = 1 - (np.array([one.rank for one in ranked]) - 0.5) / max(DISTINCT_OBJECTS, len(ranked))
        return values[iou.argmax(axis=1)] * (iou.max(axis=1) >= 0.5), 1.0

    # Boxes, not masks: an eye tracker is off by about a degree, which is more than many objects are wide.
    boxes = objects.boxes
    areas = np.zeros((len(boxes), sample.height, sample.width), bool)
    for area, (x0, y0, x1, y1) in zip(
        areas, np.round(boxes * ((sample.width, sample.height) * 2)), strict=True
    ):
        area[int(y0) : int(y1), int(x0) : int(x1)] = True
    if sample.fixations.observer is not None:
        return _scores(sample.fixations, areas) / DISTINCT_OBJECTS, 1.0
    # With an observer for each fixation DistFixSeq is the share of fixations. A person visits an object
    # at least once in about four tries.
    each_alone = Fixations(sample.fixations.xy, np.arange(len(sample.fixations.xy), dtype=np.int32))
    share = _scores(each_alone, areas) / (DISTINCT_OBJECTS - 1)
    return 0.85 * (1 - (1 - share) ** 4), UNORDERED_WEIGHT


def _scores(fixations: Fixations, areas: NDArray[np.bool_]) -> NDArray[np.float64]:
    """DistFixSeq, in which an area keeps a part of the fixations on smaller ones."""
    alone = np.concatenate([object_scores(fixations, area[None]) for area in areas])
    return CLAIM * object_scores(fixations, areas) + (1 - CLAIM) * alone
