"""Reads a folder of images with any labels beside it: masks, COCO JSON, fixations."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from salient_export.data.coco import read_instances
from salient_export.data.errors import DataError, reading
from salient_export.data.files import ImageFolder, entries_of, read_json
from salient_export.data.fixations import read_fixation_table
from salient_export.data.salicon import read_mat_files
from salient_export.data.sample import Box, Sample

MAP_FOLDERS = {
    "salient_mask": "masks",
    "void": "void",
    "things": "things",
    "stuff": "stuff",
    "rank_map": "rank_maps",
}
"""The folder for each field of `Sample` that holds an image."""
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
    if path := entries.get("reference_ranks.json"):
        labels["reference_boxes"] = _read_reference(path, images)
    return attach(images, labels)


def attach(images: ImageFolder, labels: Mapping[str, Mapping[str, Any]]) -> list[Sample]:
    """Gives each image its labels, `{field: {image: value}}`. If some have labels, the rest are left out."""
    return [
        replace(sample, **own)
        for name, sample in images.samples.items()
        if (own := {field: values[name] for field, values in labels.items() if name in values}) or not labels
    ]


def _one_of(entries: Mapping[str, Path], names: tuple[str, ...]) -> Path | None:
    found = [entries[name] for name in names if name in entries]
    if len(found) > 1:
        raise DataError(f"{found[0]} and {found[1].name} hold the same kind of label. Keep one of them.")
    return found[0] if found else None


def _read_reference(path: Path, images: ImageFolder) -> dict[str, tuple[Box, ...]]:
    with reading(path, "{image: [[x0, y0, x1, y1], ...]}"):
        return {
            images.find(name, path).id: tuple(
                (float(x0), float(y0), float(x1), float(y1)) for x0, y0, x1, y1 in boxes
            )
            for name, boxes in read_json(path).items()
        }
