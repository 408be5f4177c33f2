"""Reads objects from COCO JSON."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from salient_export.data import masks
from salient_export.data.categories import COCO_IDS, COCO_NAMES
from salient_export.data.errors import DataError, reading
from salient_export.data.files import ImageFolder, check_size, read_json
from salient_export.data.sample import Annotation, Sample

LABELS_VERSION = 1
"""Of the `rank` and `salient` fields that `salient-export labels` adds to annotations."""


def read_instances(path: Path, images: ImageFolder) -> dict[str, tuple[Annotation, ...]]:
    """The objects of each image that the file lists, by the image's name.

    Classes are matched to COCO's by name, since the ids in a file of one's own mean something else.
    """
    document = read_json(path)
    with reading(path, "COCO JSON: an object with `images`, `annotations` and `categories`"):
        listed = {_key(entry["id"]): _image(entry, images, path) for entry in document["images"]}
        names = {_key(entry["id"]): str(entry["name"]) for entry in document.get("categories") or ()}
        entries = list(document["annotations"])
        info = document.get("info")
        if isinstance(info, dict) and info.get("salient_labels", 1) > LABELS_VERSION:
            raise DataError(f"{path} was written by a newer salient-sdk. Upgrade to read it.")
        if len({sample.id for sample in listed.values()}) != len(document["images"]):
            raise DataError(f"{path} lists an image, or an image id, twice.")
    objects: dict[str, list[Annotation]] = {sample.id: [] for sample in listed.values()}
    for number, entry in enumerate(entries, 1):
        with reading(f"{path}, annotation {number}", "`image_id` and `segmentation`, as polygons or RLE"):
            if _key(entry["image_id"]) not in listed:
                raise ValueError(f"its image {entry['image_id']} is not listed under `images`")
            sample = listed[_key(entry["image_id"])]
            label = names.get(_key(entry.get("category_id"))) if names else coco_name(entry)
            rank, salient = entry.get("rank"), entry.get("salient")
            objects[sample.id].append(
                annotation(
                    entry,
                    sample,
                    label,
                    rank=None if rank is None else _rank(rank),
                    salient=None if salient is None else flag(salient),
                )
            )
    return {name: tuple(found) for name, found in objects.items()}


def annotation(
    entry: dict[str, Any], sample: Sample, label: str | None, *, rank: int | None, salient: bool | None
) -> Annotation:
    """One object. The box is measured on the mask, because data sets disagree on what `bbox` holds."""
    rle = masks.to_rle(entry["segmentation"], sample.width, sample.height)
    category = COCO_IDS.get((label or "").strip().lower().replace("_", " "), 0)
    return Annotation(masks.bounds(rle), rle, category, flag(entry.get("iscrowd") or 0), rank, salient, label)


def coco_name(entry: dict[str, Any]) -> str | None:
    """The class of an object whose `category_id` is one of COCO's."""
    return COCO_NAMES.get(int(entry.get("category_id") or 0))


def flag(value: object) -> bool:
    """A JSON value that stands for yes or no."""
    text = _key(value).lower()
    if text not in ("0", "1", "false", "true"):
        raise ValueError(f"{value!r} is neither true nor false")
    return text in ("1", "true")


def _rank(value: object) -> int:
    if not _key(value).isdigit():
        raise ValueError(f"its rank {value!r} is not a whole number from 0")
    return int(_key(value))


def _key(value: object) -> str:
    # Tools that pass through a data frame write the id 7 as 7.0 or "7".
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _image(entry: dict[str, Any], images: ImageFolder, path: Path) -> Sample:
    sample = images.find(entry["file_name"], path)
    if entry.get("width") and entry.get("height"):
        size = int(entry["width"]), int(entry["height"])
        check_size(sample, size, f"In {path}, {entry['file_name']}")
    return sample
