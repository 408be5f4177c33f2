"""Reads objects from COCO JSON."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from salient_export.data import masks
from salient_export.data.errors import DataError, reading
from salient_export.data.files import ImageFolder, check_size, read_json
from salient_export.data.sample import Annotation, Sample
from salient_sdk.coco import COCO_IDS

_COCO_NAMES = {number: name for name, number in COCO_IDS.items()}
LABELS_VERSION = 1
"""Of the fields that `salient-export labels` adds to COCO's. A file gives it as `info.salient_labels`."""


def read_instances(
    path: Path, images: ImageFolder, *, subset: bool = False
) -> dict[str, tuple[Annotation, ...]]:
    """The objects of each image that the file lists, by the image's name.

    Classes are matched to COCO's by name, since the ids in a file of one's own mean something else.

    Args:
        subset: Whether the folder holds only some of the file's images, as SALICON does of COCO's.
    """
    document = read_json(path)
    with reading(path, "COCO JSON: an object with `images`, `annotations` and `categories`"):
        info = document["images"] and document.get("info")
        if isinstance(info, dict) and float(info.get("salient_labels") or 1) > LABELS_VERSION:
            raise DataError(f"{path} was written by a newer salient-sdk. Upgrade to read it.")
        listed = listed_images(document, images, path, subset=subset)
        names = {as_key(entry["id"]): entry["name"] or None for entry in document.get("categories") or ()}
        entries = list(document["annotations"])
    objects: dict[str, list[Annotation]] = {sample.id: [] for sample in listed.values() if sample}
    for number, entry in enumerate(entries, 1):
        with reading(f"{path}, annotation {number}", "`image_id` and `segmentation`, as polygons or RLE"):
            if as_key(entry["image_id"]) not in listed:
                raise ValueError(f"its image {entry['image_id']} is not listed under `images`")
            if sample := listed[as_key(entry["image_id"])]:
                label = names.get(as_key(entry.get("category_id"))) if names else coco_name(entry)
                rank = None if entry.get("rank") is None else _rank(entry["rank"])
                salient = None if entry.get("salient") is None else flag(entry["salient"])
                objects[sample.id].append(annotation(entry, sample, label, rank=rank, salient=salient))
    return {name: visible(found) for name, found in objects.items()}


def listed_images(
    document: dict[str, Any], images: ImageFolder, path: Path, *, subset: bool = False
) -> dict[str, Sample | None]:
    """The file's `images` by their ids. With `subset`, one that is not in the folder is None."""
    listed: dict[str, Sample | None] = {}
    for entry in document["images"]:
        name = entry["file_name"]
        sample = listed[as_key(entry["id"])] = images.get(name) if subset else images.find(name, path)
        if sample and entry.get("width") and entry.get("height"):
            check_size(sample, (int(entry["width"]), int(entry["height"])), f"In {path}, {name}")
    present = [sample.id for sample in listed.values() if sample]
    if len(listed) != len(document["images"]) or len(set(present)) != len(present):
        raise DataError(f"{path} lists an image, or an image id, twice.")
    if not present:
        raise DataError(f"{path} lists none of the images in {images.folder}.")
    return listed


def annotation(
    entry: dict[str, Any], sample: Sample, label: str | None, *, rank: int | None, salient: bool | None
) -> Annotation:
    """One object. The box is measured on the mask, because data sets disagree on what `bbox` holds."""
    rle = masks.to_rle(entry["segmentation"], sample.width, sample.height)
    category = COCO_IDS.get((label or "").strip().lower().replace("_", " "), 0)
    crowd, model_labelled = (flag(entry.get(name) or 0) for name in ("iscrowd", "model_labelled"))
    return Annotation(masks.bounds(rle), rle, category, crowd, rank, salient, label, model_labelled)


def visible(annotations: Iterable[Annotation]) -> tuple[Annotation, ...]:
    """Leaves out outlines that enclose no pixel, of which COCO has a few."""
    return tuple(one for one in annotations if one.box[2] > one.box[0])


def coco_name(entry: dict[str, Any]) -> str | None:
    """The class of an object whose `category_id` is one of COCO's."""
    return _COCO_NAMES.get(int(entry.get("category_id") or 0))


def flag(value: object) -> bool:
    """A JSON value that stands for yes or no."""
    text = as_key(value).lower()
    if text not in ("0", "1", "false", "true"):
        raise ValueError(f"{value!r} is neither true nor false")
    return text in ("1", "true")


def as_key(value: object) -> str:
    """An id as text. Tools that pass through a data frame write 7 as 7.0 or "7"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _rank(value: object) -> int:
    if not as_key(value).isdigit():
        raise ValueError(f"its rank {value!r} is not a whole number from 0")
    return int(as_key(value))
