"""Reads SALICON's two kinds of fixation file (Jiang et al. 2015). Both count pixels from 1."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salient_export.data.coco import as_key, listed_images
from salient_export.data.errors import DataError, reading
from salient_export.data.files import ImageFolder, check_size, list_files, read_json
from salient_export.data.fixations import keep_inside
from salient_export.data.sample import Fixations, Sample

_PIXELS_PER_MS = 0.01
"""How far a second's distance from a fixation's expected time counts against a mouse sample: ten pixels."""


def read_mat_files(folder: Path, images: ImageFolder) -> dict[str, Fixations]:
    """Reads a MATLAB file for each image: `gaze`, a record for each observer, with `fixations` as x, y."""
    files = list_files(folder, frozenset({".mat"}))
    if not files:
        raise DataError(f"{folder} holds no .mat files. Expected SALICON's, one for each image.")
    samples = {name: images.find(name, folder) for name in files}
    found = {sample.id: _read_mat(files[name], sample) for name, sample in samples.items()}
    return keep_inside(found, images, folder)


def read_fixation_json(path: Path, images: ImageFolder) -> dict[str, Fixations]:
    """Reads the COCO-like file: an annotation for each viewing, with `fixations` as row, column."""
    document = read_json(path)
    sequences: dict[str, list[NDArray[np.float32]]] = {}
    with reading(path, "SALICON's JSON: `images`, and `annotations` with `image_id` and `fixations`"):
        listed = listed_images(document, images, path, subset=True)
        for entry in document["annotations"]:
            if sample := listed[as_key(entry["image_id"])]:
                sequences.setdefault(sample.id, []).append(_points(entry["fixations"])[:, ::-1])
    return keep_inside({name: _joined(each, None) for name, each in sequences.items()}, images, path)


def _read_mat(path: Path, sample: Sample) -> Fixations:
    from scipy.io.matlab import MatReadError, loadmat  # Slow to import, and only this format needs it.

    with reading(path, "a SALICON file with `gaze`, saved by MATLAB 7.2 or earlier (-v7)"):
        try:
            content = loadmat(path)
        except (MatReadError, NotImplementedError, zlib.error) as error:
            raise ValueError(error) from error
        if "resolution" in content:
            # Only the lengths of the sides are compared, since their order is not documented.
            sides = sorted(map(int, content["resolution"].ravel()), reverse=sample.width > sample.height)
            check_size(sample, (sides[0], sides[1]), path)
        gaze = content["gaze"].ravel()
        sequences = [_points(observer["fixations"]) for observer in gaze]
        timed = {"location", "timestamp"} <= set(gaze.dtype.names)
        return _joined(sequences, list(map(_onsets, sequences, gaze)) if timed else None)


def _points(values: Any) -> NDArray[np.float32]:
    points = np.asarray(values, np.float32)
    if points.size and points.shape[1:] != (2,):
        raise ValueError(f"points have the shape {points.shape}, not (N, 2)")
    return points.reshape(-1, 2) - 1


def _onsets(fixations: NDArray[np.float32], observer: Any) -> NDArray[np.float32]:
    """The files time the mouse but not the fixations, so each takes the time of the nearest mouse sample.

    Of two visits to one place, the one that better fits the fixation's place in the order wins.
    """
    if not len(fixations):
        return np.zeros(0, np.float32)
    times = observer["timestamp"].ravel().astype(np.float32)
    expected = (np.arange(len(fixations)) + 0.5) / len(fixations) * times.max()
    distance = np.linalg.norm(fixations[:, None] - _points(observer["location"]), axis=2)
    return np.sort(times[(distance + _PIXELS_PER_MS * np.abs(expected[:, None] - times)).argmin(axis=1)])


def _joined(sequences: list[NDArray[np.float32]], onsets: list[NDArray[np.float32]] | None) -> Fixations:
    observer = np.repeat(np.arange(len(sequences), dtype=np.int32), [len(each) for each in sequences])
    xy = np.concatenate([np.zeros((0, 2), np.float32), *sequences])
    return Fixations(xy, observer, np.concatenate(onsets) if onsets else None)
