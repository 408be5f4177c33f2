"""Reads data sets that are sorted by kind first and by split second, as COCO and SALICON are published."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from salient_export.data.coco import read_instances
from salient_export.data.errors import DataError
from salient_export.data.files import ImageFolder
from salient_export.data.folders import MAP_FOLDERS, attach
from salient_export.data.salicon import read_fixation_json, read_mat_files
from salient_export.data.sample import Sample


def read_by_kind(dataset: str, root: Path, image_folder: Path) -> list[Sample]:
    """Reads one split, which has the name of `image_folder`: `images/train`, or COCO's `train2017`."""
    split = image_folder.name
    images = ImageFolder(dataset, image_folder)
    folders = {field: root / name / split for field, name in MAP_FOLDERS.items()}
    labels: dict[str, Mapping[str, Any]] = {
        field: images.maps(folder) for field, folder in folders.items() if folder.is_dir()
    }
    if path := _annotation_file(root, f"instances_{split}"):
        labels["annotations"] = read_instances(path, images, subset=True)
    if (folder := root / "fixations" / split).is_dir():
        labels["fixations"] = read_mat_files(folder, images)
    elif path := _annotation_file(root, f"fixations_{split}"):
        labels["fixations"] = read_fixation_json(path, images)
    return attach(images, labels)


def _annotation_file(root: Path, prefix: str) -> Path | None:
    found = sorted((root / "annotations").glob(f"{prefix}*.json"))
    if len(found) > 1:
        raise DataError(f"{found[0]} and {found[1].name} label the same split. Keep one of them.")
    return found[0] if found else None
