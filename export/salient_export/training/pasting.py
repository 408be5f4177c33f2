"""Objects of one photo, shrunk and pasted on another (after Ghiasi et al. 2021).

The objects outside COCO that people have outlined are large and alone. Those in a scene are small, and touch others.
"""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from salient_export.training.targets import IGNORE, TAUGHT, Targets, add_object
from salient_sdk.coco import COCO_IDS

MOST = 3
SMALLEST_SOURCE = 0.02
SHARES = (0.004, 0.06)
"""The range of a pasted object's box, as a share of the picture."""


def paste_among(random: np.random.Generator, examples: Sequence[Targets], share: float) -> None:
    """Changes that share of the examples whose objects are labelled, and whose maps are at most a teacher's."""
    hosts = [
        one["complete"] > 0 and max(one["salient_weight"], one["gaze_weight"]) <= np.float32(TAUGHT)
        for one in examples
    ]
    chosen = np.array(hosts) & (random.random(len(examples)) < share)
    sources = [(one, index) for i, one in enumerate(examples) if not chosen[i] for index in _movable(one)]
    for host in (examples[i] for i in np.flatnonzero(chosen).tolist() if sources):
        for pick in random.choice(len(sources), random.integers(1, MOST + 1)):
            _paste(random, host, *sources[pick])
        for key in ("salient_weight", "gaze_weight"):  # What is pasted may stand out.
            host[key][...] = 0


def _movable(example: Targets) -> list[int]:
    """Objects that are large and whole. A person would bring a face without a label."""
    boxes = example["boxes"]
    large = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1) > SMALLEST_SOURCE
    whole = (boxes[:, :2] > 0).all(axis=1) & (boxes[:, 2:] < 1).all(axis=1)
    return np.flatnonzero(
        large & whole & example["named"] & (example["classes"] != COCO_IDS["person"])
    ).tolist()


def _paste(random: np.random.Generator, host: Targets, source: Targets, index: int) -> None:
    size = np.array(host["image"].shape[1::-1])
    start, end = source["boxes"][index].reshape(2, 2) * size
    scale = min(np.sqrt(np.exp(random.uniform(*np.log(SHARES))) * size.prod() / (end - start).prod()), 1)
    middle = random.uniform(0.08, 0.92, 2) * size
    turn = cv2.getRotationMatrix2D(((start + end) / 2).tolist(), random.normal(0, 10), scale)
    turn[:, 2] += middle - (start + end) / 2
    cut = cv2.resize((source["owners"] == index + 1).astype(np.float32), size.tolist())
    smooth = (max(round(1 / scale), 1),) * 2
    opacity, pixels = (
        cv2.warpAffine(cv2.blur(part, smooth), turn, size.tolist()) for part in (cut, source["image"])
    )
    area = opacity > 0.5
    if area[1::2, 1::2].any():
        opacity = cv2.blur(opacity, (3, 3)) * opacity
        host["image"] = cv2.blendLinear(pixels, host["image"], opacity, 1 - opacity)
        host["things"][area[4::8, 4::8]] = IGNORE
        add_object(host, area, int(source["classes"][index]))
