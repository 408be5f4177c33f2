"""Reads the layout of the ASSR data set (Siris 2022, chapters 5 and 6)."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from salient_export.data.coco import annotation, as_key, coco_name, visible
from salient_export.data.errors import DataError, reading
from salient_export.data.files import ImageFolder, read_json, read_text
from salient_export.data.folders import attach
from salient_export.data.sample import Annotation, Sample


def read_assr(dataset: str, root: Path, split: str) -> list[Sample]:
    """The images of `<split>_images.txt`. Its files are joined by id, since their orders differ."""
    images = ImageFolder(dataset, root / "images" / split)
    listing, path = root / f"{split}_images.txt", root / f"obj_seg_data_{split}.json"
    names = [line.strip() for line in read_text(listing).splitlines() if line.strip()]
    with reading(path, "a list of {img, object_data}"):
        found = {images.get(as_key(entry["img"])): entry["object_data"] for entry in read_json(path)}
    annotations = {}
    for sample in (images.find(name, listing) for name in names):
        if sample not in found:
            raise DataError(f"{path} has no entry for {sample.id}, which {listing.name} lists.")
        ranks = _read_ranks(root / "rank_order" / split / f"{sample.id}.json")
        with reading(f"{path}, image {sample.id}", "a `segmentation` for each value of its rank_order"):
            annotations[sample.id] = _objects(found[sample], ranks, sample)
    maps = images.maps(root / "gt" / split) if (root / "gt" / split).is_dir() else {}
    maps = {name: path for name, path in maps.items() if name in annotations}
    return attach(images, {"annotations": annotations, "rank_map": maps, "salient_mask": maps})


def _read_ranks(path: Path) -> list[int]:
    """1.0, 0.9 ... 0.6 stand for ranks 1 to 5; anything lower is unranked."""
    with reading(path, "{rank_order: [...]} with values up to 1"):
        ranks = [11 - round(10 * float(value)) for value in read_json(path)["rank_order"]]
        if min(ranks, default=1) < 1:
            raise ValueError("a value is above 1")
    return [rank if rank <= 5 else 0 for rank in ranks]


def _objects(entries: list[dict[str, Any]], ranks: list[int], sample: Sample) -> tuple[Annotation, ...]:
    if len(entries) != len(ranks):
        raise ValueError(f"{len(entries)} objects have {len(ranks)} ranks")
    return visible(
        annotation(entry, sample, coco_name(entry), rank=rank, salient=rank > 0)
        for entry, rank in zip(entries, ranks, strict=True)
    )
