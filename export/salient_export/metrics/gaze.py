"""Scores of a map against fixations, and of salient regions against their levels (He and Pugeault, IV-B)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Pixels = tuple[NDArray[np.intp], NDArray[np.intp]]
"""Rows and columns."""


def nss(saliency: NDArray[np.float32], fixated: Pixels) -> float:
    """Normalised scanpath saliency: the mean z-score of the map at the fixations. A flat map scores 0."""
    if saliency.min() == saliency.max():
        return 0.0
    mean = saliency.mean(dtype=np.float64)
    return float((saliency[fixated].mean(dtype=np.float64) - mean) / saliency.std(dtype=np.float64))


def auc_judd(saliency: NDArray[np.float32], fixated: Pixels) -> float:
    """The area under the ROC of fixated against other pixels, with a threshold at each fixated value."""
    hit = np.zeros(saliency.shape, bool)
    hit[fixated] = True
    positives, negatives = np.sort(saliency[hit]), np.sort(saliency[~hit])
    if not len(negatives):
        return 0.5
    thresholds = np.unique(positives)[::-1]
    true, false = (
        np.r_[0, 1 - np.searchsorted(values, thresholds) / len(values), 1]
        for values in (positives, negatives)
    )
    return float(np.sum(np.diff(false) * (true[1:] + true[:-1]) / 2))


def shuffled_auc(saliency: NDArray[np.float32], fixated: Pixels, elsewhere: Pixels) -> float:
    """The chance that the map is higher at a fixation than at one made on another image; ties count half."""
    positives, negatives = saliency[fixated], np.sort(saliency[elsewhere])
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / (2 * len(negatives)))


def level_counts(predicted: NDArray[np.uint8], truth: NDArray[np.uint8], levels: int) -> NDArray[np.intp]:
    """(2, levels): the pixels of each true level that were predicted right, and all of them."""
    at_level = [truth == level for level in range(levels)]
    right = predicted == truth
    return np.array([[np.count_nonzero(one & right), np.count_nonzero(one)] for one in at_level]).T


def level_accuracy(counts: NDArray[np.intp]) -> dict[str, float | None]:
    """Each level's accuracy, their mean and the accuracy over all pixels, from a sum of `level_counts`."""
    each = [float(right / total) if total else None for right, total in counts.T]
    return {
        "mean_accuracy": float(np.mean([value for value in each if value is not None])),
        **{f"accuracy_{level}": value for level, value in enumerate(each)},
        "pixel_accuracy": float(counts[0].sum() / counts[1].sum()),
    }
