"""The `model_labels/` folder, where the teachers' labels lie apart from those that people made."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_export.data import masks
from salient_export.data.coco import annotation, visible
from salient_export.data.errors import DataError, reading
from salient_export.data.files import read_json
from salient_export.data.sample import Sample
from salient_sdk.files import atomic_write

FOLDER, VERSION = "model_labels", 1
MAP_SIDES = {"masks": 320, "attention": 96}
"""The longer side of the stored maps. The networks that drew them are no finer."""


@dataclass(frozen=True)
class ModelLabels:
    """The teachers' labels for one photo.

    Attributes:
        objects: For each, its mask at the photo's size, its COCO name or None, and whether it is in doubt.
        salient, attention: Maps in 0..1, or None where people labelled that.
    """

    teachers: Sequence[str]
    objects: Sequence[tuple[NDArray[np.bool_], str | None, bool]]
    salient: NDArray[np.float32] | None
    attention: NDArray[np.float32] | None


def write_model_labels(split: Path, name: str, labels: ModelLabels) -> None:
    """The objects go last: their file says that the photo is done."""
    for kind, values in (("masks", labels.salient), ("attention", labels.attention)):
        if values is not None:
            scale = min(MAP_SIDES[kind] / max(values.shape), 1)
            size = [max(round(side * scale), 1) for side in values.shape[::-1]]
            small = cv2.resize(values, size, interpolation=cv2.INTER_AREA)
            with atomic_write(split / FOLDER / kind / f"{name}.png") as path:
                Image.fromarray(np.rint(255 * small).astype(np.uint8)).save(path, "PNG")
    objects = [
        {"segmentation": masks.encode(mask), "label": label, "iscrowd": int(doubtful)}
        for mask, label, doubtful in labels.objects
    ]
    with atomic_write(_record(split, name)) as path:
        path.write_text(json.dumps({"version": VERSION, "teachers": labels.teachers, "objects": objects}))


def teachers_of(split: Path, name: str) -> set[str]:
    """Those that have labelled the photo."""
    path = _record(split, name)
    with reading(path, "a record of `salient-export labels`"):
        return set(read_json(path)["teachers"]) if path.exists() else set()


def with_model_labels(split: Path, sample: Sample) -> Sample:
    """The sample with whatever the teachers have added to it."""
    path = _record(split, sample.id)
    if not path.exists():
        return sample
    record = read_json(path)
    with reading(path, "a record of `salient-export labels`"):
        if record["version"] > VERSION:
            raise DataError(f"{path} was written by a newer salient-sdk. Upgrade to read it.")
        objects = visible(
            annotation(entry | {"model_labelled": True}, sample, entry["label"], rank=None, salient=None)
            for entry in record["objects"]
        )
        mask, attention = (split / FOLDER / kind / f"{sample.id}.png" for kind in MAP_SIDES)
        return replace(
            sample,
            taught=objects,
            taught_mask=mask if mask.exists() else None,
            taught_attention=attention if attention.exists() else None,
        )


def _record(split: Path, name: str) -> Path:
    return split / FOLDER / "objects" / f"{name}.json"
