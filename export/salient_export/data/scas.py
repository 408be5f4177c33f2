"""Reads the layout of the SCAS data set (Siris 2022, chapters 7 and 8)."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from salient_export.data.coco import annotation, as_key, coco_name, visible
from salient_export.data.errors import reading
from salient_export.data.files import ImageFolder, read_json
from salient_export.data.folders import attach
from salient_export.data.sample import Annotation, Sample

MAP_FOLDERS = {
    "salient_mask": "saliency_maps",
    "things": "instance_context_maps",
    "stuff": "stuff_context_maps",
}


def read_scas(dataset: str, root: Path, split: str) -> list[Sample]:
    """One split with whichever of the maps and of `TSC_instances_<split>.json` it has."""
    images = ImageFolder(dataset, root / split / "images")
    folders = {field: root / split / name for field, name in MAP_FOLDERS.items()}
    labels: dict[str, Mapping[str, Any]] = {
        field: images.maps(folder) for field, folder in folders.items() if folder.is_dir()
    }
    if (path := root / f"TSC_instances_{split}.json").exists():
        labels["annotations"] = _read_objects(path, images)
    return attach(images, labels)


def _read_objects(path: Path, images: ImageFolder) -> dict[str, tuple[Annotation, ...]]:
    objects = {}
    with reading(path, "a list of {image_id, obj_annotation: [{segmentation, sal_cls_id}]}"):
        for image in read_json(path):
            sample = images.find(as_key(image["image_id"]), path)
            with reading(f"{path}, image {sample.id}", "`segmentation` and `sal_cls_id` for each object"):
                objects[sample.id] = visible(
                    annotation(one, sample, coco_name(one), rank=None, salient=int(one["sal_cls_id"]) == 1)
                    for one in image["obj_annotation"]
                )
    return objects
