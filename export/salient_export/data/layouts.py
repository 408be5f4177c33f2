"""Tells which layout a data set has, and which splits."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from salient_export.data.errors import DataError
from salient_export.data.folders import FIXATIONS, INSTANCES, entries_of, read_folder
from salient_export.data.sample import Sample

SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
"""The split that each folder name stands for."""
_EXPECTED = (
    "Expected images/ with masks/, instances.json or fixations.csv beside it, or train/ and val/ like that."
)


def read_dataset(folder: Path, split: str) -> list[Sample]:
    """One split's samples, sorted by id; none if there is no such split. Without splits, all is "train"."""
    readers = _readers(folder)
    if not readers:
        raise DataError(f"{folder} is not a data set. {_EXPECTED}")
    return readers[split]() if split in readers else []


def find_datasets(root: Path) -> list[Path]:
    """`root` if it is a data set, and otherwise the data sets directly inside it."""
    if _readers(root):
        return [root]
    found = [child for child in entries_of(root).values() if child.is_dir() and _readers(child)]
    if not found:
        raise DataError(f"{root} holds no data set. {_EXPECTED}")
    return found


def list_splits(folder: Path) -> list[str]:
    """The splits that a data set has."""
    return list(_readers(folder))


def is_split(folder: Path) -> bool:
    """Whether the folder itself holds images and labels, with no splits under it."""
    return not entries_of(folder).keys().isdisjoint(("images", *INSTANCES, *FIXATIONS))


def _readers(folder: Path) -> dict[str, Callable[[], list[Sample]]]:
    dataset = folder.resolve().name
    entries = entries_of(folder)
    readers: dict[str, Callable[[], list[Sample]]] = {
        split: partial(read_folder, dataset, entries[name])
        for name, split in SPLITS.items()
        if name in entries and entries[name].is_dir() and is_split(entries[name])
    }
    if not readers and is_split(folder):
        readers["train"] = partial(read_folder, dataset, folder)
    return readers
