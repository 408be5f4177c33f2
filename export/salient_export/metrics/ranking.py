"""Scores of a ranking. None stands for a figure that an image does not define, and is left out of means."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from salient_export.metrics.overlap import box_iou, match

LEVELS = 5


@dataclass(frozen=True)
class OrderScores:
    """One image's ranking against a reference.

    Attributes:
        references, matched: Counts of objects. A data set's *found* is the ratio of their sums.
        sor: 0..1 over the matched ones; None with fewer than two.
        sa_sor: -1..1; None with fewer than two in the reference.
        first: 1 if the best-ranked match is the reference's first, else 0; None as for `sa_sor`.
    """

    references: int
    matched: int
    sor: float | None
    sa_sor: float | None
    first: float | None


def box_scores(reference_boxes: ArrayLike, predicted_boxes: ArrayLike) -> OrderScores:
    """Compares two lists of x0, y0, x1, y1, each with the most salient first; ours is the top ten."""
    return order_scores(match(box_iou(reference_boxes, predicted_boxes)))


def order_scores(matches: NDArray[np.intp]) -> OrderScores:
    """For each object of the reference in its order, the place of its match in ours, or -1."""
    found = matches >= 0
    if len(matches) < 2:
        return OrderScores(len(matches), int(found.sum()), None, None, None)
    levels = np.zeros(len(matches))
    levels[found] = _ranks(-matches[found])
    first = bool(found[0] and levels[0] == levels.max())
    return OrderScores(len(matches), int(found.sum()), sor(levels), sa_sor(levels), float(first))


def sor(values: NDArray[np.float64]) -> float | None:
    """Salient object ranking (Siris 2022, eq. 5.10): Spearman's correlation, scaled to 0..1.

    Args:
        values: The predicted saliency of each true object, the truly most salient first. Those at 0 were
            missed and are dropped; with fewer than two left there is no score.
    """
    found = values[values > 0]
    return (_correlation(_ranks(found)) + 1) / 2 if len(found) >= 2 else None


def sa_sor(levels: NDArray[np.float64]) -> float | None:
    """Segmentation-aware SOR (Liu et al.): Pearson's correlation of the ranks, -1..1.

    Args:
        levels: The rank of each true object's match, counting up with saliency, and 0 for a miss.
    """
    return _correlation(levels) if len(levels) >= 2 else None


def matched_levels(iou: NDArray[np.float64]) -> NDArray[np.float64]:
    """The input of `sa_sor` from the IoU (true, predicted), both with the most salient first."""
    matches = match(iou)
    return np.where(matches >= 0, iou.shape[1] - matches, 0).astype(float)


def ndcg(values: NDArray[np.float64]) -> float | None:
    """Normalised discounted cumulative gain (eq. 6.1 to 6.3) of up to five values, as for `sor`."""
    if not len(values):
        return None
    # Tied objects share the lower of their levels, so that a flat map cannot pass for the true order.
    place = (values[None] >= values[:, None]).sum(axis=1)
    predicted = np.where(values > 0, LEVELS + 1 - place, 0)
    index = np.arange(len(values))
    relevance = LEVELS - np.abs(LEVELS - index - predicted)
    return float(np.average(relevance, weights=1 / np.log2(index + 2)) / LEVELS)


def mean_greys(rank_map: NDArray[np.uint8], masks: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The input of `sor` and `ndcg`: the mean of a rank map (H, W) inside each true mask (N, H, W)."""
    return np.array([rank_map[mask].mean() if mask.any() else 0.0 for mask in masks], float)


def rank_mae(predicted: NDArray[np.uint8], truth: NDArray[np.uint8]) -> float:
    """The mean absolute difference of two grey rank maps, over 255 (eq. 5.11)."""
    return float(np.abs(predicted.astype(np.int16) - truth).mean() / 255)


def _ranks(values: NDArray[np.number]) -> NDArray[np.float64]:
    """1 for the lowest value; tied values share their mean rank."""
    below, equal = (values[None] < values[:, None]).sum(axis=1), (values[None] == values[:, None]).sum(axis=1)
    return below + (equal + 1) / 2


def _correlation(levels: NDArray[np.float64]) -> float:
    """Pearson's correlation with n, n - 1 ... 1; 0 for a constant."""
    return float(np.corrcoef(levels, -np.arange(len(levels)))[0, 1]) if np.ptp(levels) else 0.0
