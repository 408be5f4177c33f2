"""Writes labelled samples in layouts that the readers take back."""

from __future__ import annotations

import csv
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from salient_export.data import masks
from salient_export.data.coco import LABELS_VERSION
from salient_export.data.folders import BOX_FILES, MAP_FOLDERS
from salient_export.data.sample import Annotation, Sample
from salient_export.labels.rank_maps import paint_rank_map
from salient_sdk.images import load_image

_FIRST_OWN_CLASS = 1000
"""Classes that COCO lacks are numbered from here, clear of its ids."""


def write_folder(samples: Sequence[Sample], folder: Path) -> None:
    """Writes `images/`, and whatever labels the samples have."""
    for sample in samples:
        shutil.copyfile(sample.image, _place(folder / "images", sample, sample.image.suffix))
        for field, name in MAP_FOLDERS.items():
            if source := getattr(sample, field):
                shutil.copyfile(source, _place(folder / name, sample, source.suffix))
        objects = sample.annotations or ()
        if sample.rank_map is None and any(one.rank is not None for one in objects):
            Image.fromarray(paint_rank_map(sample)).save(_place(folder / "rank_maps", sample, ".png"))
        if sample.salient_mask is None and any(one.salient is not None for one in objects):
            salient = masks.decode_all([one for one in objects if one.salient], sample).any(axis=0)
            Image.fromarray(salient * np.uint8(255)).save(_place(folder / "masks", sample, ".png"))
    if drawn := [sample for sample in samples if sample.annotations is not None]:
        (folder / "instances.json").write_text(json.dumps(_coco(drawn)))
    if any(sample.fixations for sample in samples):
        _write_fixations(samples, folder / "fixations.csv")
    if faces := {sample.id: sample.faces for sample in samples if sample.faces is not None}:
        (folder / BOX_FILES["faces"]).write_text(json.dumps(faces))


def write_assr(samples: Sequence[Sample], root: Path, split: str) -> None:
    """Writes one split of ranked samples as the ASSR data set has it, for its authors' code and ours."""
    for sample in samples:
        target = _place(root / "images" / split, sample, ".jpg")
        if sample.image.suffix.lower() in (".jpg", ".jpeg"):
            shutil.copyfile(sample.image, target)
        else:
            Image.fromarray(load_image(sample.image).pixels).save(target, quality=95)
        Image.fromarray(paint_rank_map(sample)).save(_place(root / "gt" / split, sample, ".png"))
        values = [(11 - one.rank) / 10 if one.rank else 0.0 for one in sample.annotations or ()]
        _place(root / "rank_order" / split, sample, ".json").write_text(json.dumps({"rank_order": values}))
    objects = [
        {
            "img": sample.id,
            "object_data": [{"bbox": one.box, **_fields(one)} for one in sample.annotations or ()],
        }
        for sample in samples
    ]
    (root / f"obj_seg_data_{split}.json").write_text(json.dumps(objects))
    (root / f"{split}_images.txt").write_text("".join(f"{sample.id}\n" for sample in samples), "utf-8")


def _place(folder: Path, sample: Sample, suffix: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{sample.id}{suffix}"


def _fields(one: Annotation) -> dict[str, Any]:
    fields = {"segmentation": one.rle, "category_id": one.category, "iscrowd": int(one.crowd)}
    return {**fields, "model_labelled": one.model_labelled}


def _coco(samples: Sequence[Sample]) -> dict[str, Any]:
    classes: dict[str | None, int] = {}
    images = []
    entries: list[dict[str, Any]] = []
    for number, sample in enumerate(samples, 1):
        images.append(
            {"id": number, "file_name": sample.image.name, "width": sample.width, "height": sample.height}
        )
        for one in sample.annotations or ():
            x0, y0, x1, y1 = one.box
            unused = _FIRST_OWN_CLASS + len(classes) if one.label else 0
            entry = {
                "id": len(entries) + 1,
                "image_id": number,
                "bbox": [x0, y0, x1 - x0, y1 - y0],
                "area": masks.area(one.rle),
                **_fields(one),
                "category_id": classes.setdefault(one.label, one.category or unused),
                "rank": one.rank,
                "salient": one.salient,
            }
            entries.append({name: value for name, value in entry.items() if value is not None})
    return {
        "info": {"salient_labels": LABELS_VERSION},
        "images": images,
        "categories": [{"id": number, "name": name or ""} for name, number in classes.items()],
        "annotations": entries,
    }


def _write_fixations(samples: Sequence[Sample], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image", "observer", "order", "x", "y", "onset_ms"])
        for sample in samples:
            if sample.fixations is None:
                continue
            observers, onsets = sample.fixations.observer, sample.fixations.onset_ms
            order = (
                None
                if observers is None
                else np.arange(len(observers)) - np.searchsorted(observers, observers)
            )
            for row, point in enumerate(sample.fixations.xy):
                # With its folder in front, no name can be taken for a formula by a spreadsheet.
                who = ["", ""] if observers is None or order is None else [observers[row] + 1, order[row] + 1]
                when = "" if onsets is None else f"{onsets[row]:.1f}"
                table.writerow([f"images/{sample.image.name}", *who, *(f"{at:.4f}" for at in point), when])
