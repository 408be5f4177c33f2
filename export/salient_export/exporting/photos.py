"""Picks the training photos that calibrate and check an export."""

from __future__ import annotations

import itertools
import random
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from salient_export.data import DataError, find_datasets, read_dataset
from salient_sdk.images import load_image
from salient_sdk.preprocess import network_input


def training_photos(root: Path, count: int, pixels: int) -> list[NDArray[np.uint8]]:
    """Up to `count` network inputs, drawn from the train split of each data set under `root` in turn."""
    shuffle = random.Random(0).shuffle
    groups = []
    for folder in find_datasets(root):
        groups.append([sample.image for sample in read_dataset(folder, "train")])
        shuffle(groups[-1])
    paths = [path for turn in itertools.zip_longest(*groups) for path in turn if path][:count]
    if not paths:
        raise DataError(f"{root} holds no training images to calibrate on. Name a folder with --data.")
    return [network_input(load_image(path, pixels=pixels).preview, pixels) for path in paths]
