"""Ranks objects by the fixations on them: the nine methods of Siris 2022, section 5.2.1."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from salient_export.data.errors import DataError
from salient_export.data.sample import Fixations
from salient_export.labels.density import density_map

METHODS = (
    "DistFixSeq",
    *(
        f"{source}-{pooling}"
        for source in ("FixSeq", "FixMap")
        for pooling in ("avg", "max", "avgPmax", "avgMmax")
    ),
)
DISTINCT_OBJECTS = 10
"""T of eq. 5.8."""


def object_scores(
    fixations: Fixations, masks: NDArray[np.bool_], method: str = "DistFixSeq"
) -> NDArray[np.float64]:
    """The score (N,) of each of the masks, bool (N, H, W). It is 0 for just those that nobody fixated.

    Where masks overlap, a pixel belongs to the smallest, so a table does not gain from the plate on it.
    """
    check_method(method)
    count, height, width = masks.shape
    hits = fixated_objects(fixations, masks)
    if method == "DistFixSeq":
        scores = _distinct_sequence(hits, observers_of(fixations, method), count)
    else:
        source, pooling = method.split("-")
        if source == "FixMap":
            values = density_map(fixations.xy, width, height)
        else:
            values = _sequence_map(fixations, observers_of(fixations, method), width, height)
        scores = _pool(values, masks, pooling)
    # Eq. 5.2 and 5.8 give the last fixation 0, and a map's tails reach objects that nobody fixated.
    return np.where(np.isin(np.arange(count), hits), np.maximum(scores, 1e-12), 0.0)


def check_method(method: str) -> None:
    """Refuses a name that is not in `METHODS`."""
    if method not in METHODS:
        raise DataError(f"There is no rank method {method!r}. Choose from {', '.join(METHODS)}.")


def rank_order(
    scores: NDArray[np.float64], masks: NDArray[np.bool_], fixations: Fixations, top: int
) -> list[int]:
    """Each object's rank from 1, or 0 past `top` and where nobody fixated it. More fixations win a tie."""
    hits = fixated_objects(fixations, masks)
    order = np.lexsort((-np.bincount(hits[hits >= 0], minlength=len(scores)), -scores))
    ranks = np.argsort(order) + 1
    return np.where((ranks <= top) & (scores > 0), ranks, 0).tolist()


def fixated_objects(fixations: Fixations, masks: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each fixation, the index of the smallest mask that holds it, or -1."""
    if not len(masks):
        return np.full(len(fixations.xy), -1, np.intp)
    rows, columns = pixels_of(fixations.xy, masks.shape[2], masks.shape[1])
    smallest_first = _smallest_first(masks)
    held = masks[:, rows, columns][smallest_first]
    return np.where(held.any(axis=0), smallest_first[held.argmax(axis=0)], -1)


def pixels_of(xy: NDArray[np.float32], width: int, height: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and the column of each point, for indexing."""
    return np.clip(xy[:, 1].astype(np.intp), 0, height - 1), np.clip(xy[:, 0].astype(np.intp), 0, width - 1)


def observers_of(fixations: Fixations, purpose: str) -> NDArray[np.int32]:
    """Who made each fixation. Refuses fixations that do not say."""
    if fixations.observer is None:
        raise DataError(
            f"{purpose} needs to know whose each fixation is: add an `observer` column. "
            "The FixMap rank methods work without one."
        )
    return fixations.observer


def _smallest_first(masks: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.argsort([np.count_nonzero(mask) for mask in masks], kind="stable")


def _distinct_sequence(
    hits: NDArray[np.intp], observers: NDArray[np.int32], count: int
) -> NDArray[np.float64]:
    """Eq. 5.7 and 5.8, with i from 1."""
    scores = np.zeros(count)
    everyone = np.unique(observers)
    for observer in everyone:
        visited = list(dict.fromkeys(hits[(observers == observer) & (hits >= 0)].tolist()))[:DISTINCT_OBJECTS]
        scores[visited] += DISTINCT_OBJECTS - np.arange(1, len(visited) + 1)
    return scores / max(len(everyone), 1)


def _sequence_map(
    fixations: Fixations, observers: NDArray[np.int32], width: int, height: int
) -> NDArray[np.float32]:
    """Eq. 5.1 and 5.2."""
    position = np.arange(1, len(observers) + 1) - np.searchsorted(observers, observers)
    values = np.zeros((height, width), np.float32)
    np.add.at(
        values, pixels_of(fixations.xy, width, height), 1 - position / np.bincount(observers)[observers]
    )
    return values


def _pool(values: NDArray[np.float32], masks: NDArray[np.bool_], pooling: str) -> NDArray[np.float64]:
    """Eq. 5.3 to 5.6."""
    mean, peak = np.zeros(len(masks)), np.zeros(len(masks))
    free = np.ones(values.shape, bool)
    for index in _smallest_first(masks):
        own = values[masks[index] & free]
        free &= ~masks[index]
        if own.size:
            mean[index], peak[index] = own.mean(dtype=np.float64), own.max()
    return {"avg": mean, "max": peak, "avgPmax": mean + peak, "avgMmax": mean * peak}[pooling]
