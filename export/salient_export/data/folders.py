"""Reads a folder of images with any labels beside it: masks, COCO JSON, fixations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from salient_export.data import masks, model_labels
from salient_export.data.coco import read_instances
from salient_export.data.errors import DataError, reading
from salient_export.data.files import ImageFolder, entries_of, read_json
from salient_export.data.fixations import read_fixation_table
from salient_export.data.salicon import read_mat_files
from salient_export.data.sample import Annotation, Box, Sample

MAP_FOLDERS = {
    "salient_mask": "masks",
    "void": "void",
    "things": "things",
    "stuff": "stuff",
    "rank_map": "rank_maps",
    "attention": "attention",
    "grades": "grades",
    "alpha": "alpha",
}
"""The folder for each field of `Sample` that holds an image."""
BOX_FILES = {"reference_boxes": "reference_ranks.json", "faces": "faces.json"}
INSTANCES = ("instances.json", "annotations.json", "_annotations.coco.json")
FIXATIONS = ("fixations.csv", "fixations.tsv", "fixations.txt")


def read_folder(dataset: str, folder: Path) -> list[Sample]:
    """Reads a folder that holds `images/` and its labels."""
    entries = entries_of(folder)
    images = ImageFolder(dataset, entries.get("images", folder))
    labels: dict[str, Mapping[str, Any]] = {
        field: images.maps(entries[name]) for field, name in MAP_FOLDERS.items() if name in entries
    }
    if path := _one_of(entries, INSTANCES):
        labels["annotations"] = read_instances(path, images)
    if path := _one_of(entries, FIXATIONS):
        labels["fixations"] = read_fixation_table(path, images)
    elif path := entries.get("fixations"):
        labels["fixations"] = read_mat_files(path, images)
    for field, name in BOX_FILES.items():
        if name in entries:
            labels[field] = _read_boxes(entries[name], images)
    if path := entries.get("reference_objects.json"):
        labels["reference_objects"] = _read_reference_objects(path, images)
    samples = attach(images, labels)
    if model_labels.FOLDER in entries:
        return [model_labels.with_model_labels(folder, sample) for sample in samples]
    return samples


def attach(images: ImageFolder, labels: Mapping[str, Mapping[str, Any]]) -> list[Sample]:
    """Gives each image its labels, `{field: {image: value}}`."""
    return [
        replace(sample, **{field: values[name] for field, values in labels.items() if name in values})
        for name, sample in images.samples.items()
    ]


def _one_of(entries: Mapping[str, Path], names: tuple[str, ...]) -> Path | None:
    found = [entries[name] for name in names if name in entries]
    if len(found) > 1:
        raise DataError(f"{found[0]} and {found[1].name} hold the same kind of label. Keep one of them.")
    return found[0] if found else None


def _read_boxes(path: Path, images: ImageFolder) -> dict[str, tuple[Box, ...]]:
    with reading(path, "{image: [[x0, y0, x1, y1], ...]}"):
        return {
            images.find(name, path).id: tuple(
                (float(x0), float(y0), float(x1), float(y1)) for x0, y0, x1, y1 in boxes
            )
            for name, boxes in read_json(path).items()
        }


def _read_reference_objects(path: Path, images: ImageFolder) -> dict[str, tuple[Annotation, ...]]:
    def one(entry: dict[str, Any]) -> Annotation:
        height, width = entry["mask"]["size"]
        rle = masks.to_rle(entry["mask"], width, height)
        return Annotation(masks.bounds(rle), rle, label=entry["label"], model_labelled=True)

    with reading(path, "{image: [{mask, label}, ...]}"):
        return {
            images.find(name, path).id: tuple(map(one, entries)) for name, entries in read_json(path).items()
        }
