"""Tells which layout a data set has, and which splits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from salient_export.data.assr import read_assr
from salient_export.data.by_kind import read_by_kind
from salient_export.data.errors import DataError
from salient_export.data.files import entries_of
from salient_export.data.folders import FIXATIONS, INSTANCES, read_folder
from salient_export.data.sample import Sample
from salient_export.data.scas import read_scas
from salient_sdk.images import IMAGE_SUFFIXES

SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
"""The split that each folder name stands for. A year may follow, as in `val2017`."""
UNDIVIDED = "all"
Reader = Callable[[], list[Sample]]
_EXPECTED = (
    "Expected images/ with masks/, instances.json or fixations.csv beside it, or train/ and val/ like that."
)


def read_dataset(folder: Path, split: str, *, unlabelled: bool = False) -> list[Sample]:
    """One split's samples, sorted by name; none if there is no such split. Without splits, all is "train".

    If some images have labels, the rest are left out unless `unlabelled` asks for them.
    """
    readers = _readers(folder)
    if not readers:
        raise DataError(f"{folder} is not a data set. {_EXPECTED}")
    if split == "train" and UNDIVIDED in readers:
        split = UNDIVIDED
    samples = readers[split]() if split in readers else []
    return samples if unlabelled else [sample for sample in samples if sample.labelled] or samples


def find_datasets(root: Path) -> list[Path]:
    """`root` if it is a data set, and otherwise the data sets directly inside it."""
    if _readers(root):
        return [root]
    children = [path for name, path in entries_of(root).items() if path.is_dir() and not name.startswith(".")]
    found = [child for child in children if _layout(child)]
    if not found:
        raise DataError(f"{root} holds no data set. {_EXPECTED}")
    return found


def list_splits(folder: Path) -> list[str]:
    """The splits that a data set has: just `UNDIVIDED` for one folder of images and labels."""
    return list(_readers(folder))


def _readers(root: Path) -> dict[str, Reader]:
    """A folder of bare photos is a data set too, unless they merely lie beside data sets."""
    if found := _layout(root):
        return found
    paths = entries_of(root).values()
    bare = any(path.suffix.lower() in IMAGE_SUFFIXES for path in paths)
    if bare and not any(path.is_dir() and _layout(path) for path in paths):
        return {UNDIVIDED: partial(read_folder, root.resolve().name, root)}
    return {}


def _layout(root: Path) -> dict[str, Reader]:
    name, entries = root.resolve().name, entries_of(root)
    if assr := [split for split in ("train", "val", "test") if f"obj_seg_data_{split}.json" in entries]:
        return {split: partial(read_assr, name, root, split) for split in assr}
    splits = _split_folders(root)
    if "tsc_instances_train.json" in entries or any(
        (path / "saliency_maps").is_dir() for path in splits.values()
    ):
        return {split: partial(read_scas, name, root, path.name) for split, path in splits.items()}
    if whole := {split: path for split, path in splits.items() if _holds_images(path)}:
        return {split: partial(read_folder, name, path) for split, path in whole.items()}
    kinds = _split_folders(entries["images"]) if "images" in entries else {}
    if kinds := kinds or (splits if "annotations" in entries else {}):
        return {split: partial(read_by_kind, name, root, path) for split, path in kinds.items()}
    return {UNDIVIDED: partial(read_folder, name, root)} if _holds_images(root) else {}


def _split_folders(parent: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, path in entries_of(parent).items():
        split = SPLITS.get(name.rstrip("0123456789"))
        if split and path.is_dir() and found.setdefault(split, path) != path:
            raise DataError(f"{found[split]} and {path.name} are both the {split} split. Keep one of them.")
    return found


def _holds_images(folder: Path) -> bool:
    return not entries_of(folder).keys().isdisjoint(("images", *INSTANCES, *FIXATIONS))
