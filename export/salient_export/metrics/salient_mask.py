"""Scores of a salient object map: the S-measure and E-measure (Fan et al. 2017, 2018), the F-measure and MAE.

They give PySODMetrics' figures. That library cannot be installed beside current NumPy, OpenCV and scikit-image.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
BETA_SQUARED = 0.3
TINY = np.spacing(1)


@dataclass(frozen=True)
class MaskScores:
    """One image's scores.

    Attributes:
        f_curve, e_curve: (256,), the F-measure and the E-measure at each threshold from 255 down. A data set's
            mean and maximum are those of the mean curve.
        mae_unstretched: The error of the probabilities as they are.
    """

    s: float
    mae: float
    mae_unstretched: float
    f_curve: Values
    e_curve: Values


def mask_scores(probability: NDArray[np.float32], truth: NDArray[np.bool_]) -> MaskScores:
    """Scores a map in 0..1 as published tables do: saved with 8 bits, then stretched to fill 0..1."""
    values = np.rint(probability * 255).astype(np.uint8) / 255
    if spread := np.ptp(values):
        values = (values - values.min()) / spread
    greys = (values * 255).astype(np.uint8)
    hits, false = (np.bincount(greys[side], minlength=256)[::-1].cumsum() for side in (truth, ~truth))
    return MaskScores(
        s=_structure(values, truth),
        mae=float(np.abs(values - truth).mean()),
        mae_unstretched=float(np.abs(probability - truth).mean()),
        f_curve=(1 + BETA_SQUARED) * hits / (BETA_SQUARED * hits[-1] + hits + false + TINY),
        e_curve=_aligned_pixels(hits, false) / (truth.size - 1 + TINY),
    )


def _structure(values: Values, truth: NDArray[np.bool_]) -> float:
    """Half is how even each side of the outline is, and half is how alike the quarters around the centroid are."""
    if truth.all() or not truth.any():
        return float(1 - np.abs(values - truth).mean())
    sides = values[truth], 1 - values[~truth]
    evenness = sum(
        side.size * 2 * side.mean() / (1 + side.mean() ** 2 + side.std(ddof=min(side.size - 1, 1)))
        for side in sides
    )
    halves = (
        (slice(cut), slice(cut, None)) for cut in np.argwhere(truth).mean(axis=0).round().astype(int) + 1
    )
    likeness = sum(
        truth[quarter].size * _similarity(values[quarter], truth[quarter])
        for quarter in product(*halves)
        if truth[quarter].size
    )
    return max(float(evenness + likeness) / (2 * truth.size), 0)


def _similarity(values: Values, truth: NDArray[np.bool_]) -> float:
    """SSIM over one window, without its constants. Two flat patches are alike."""
    ours, theirs = values.mean(), truth.mean()
    together = 4 * ours * theirs * ((values - ours) * (truth - theirs)).mean()
    apart = (ours**2 + theirs**2) * (values.var() + truth.var())
    return float(together / (apart + TINY) if apart else 1)


def _aligned_pixels(hits: NDArray[np.intp], false: NDArray[np.intp]) -> Values:
    """The enhanced alignment, summed over the image, from the counts of true and false positives at each threshold."""
    inside, outside = hits[-1], false[-1]
    counts = np.array(
        [[outside - false, inside - hits], [false, hits]], float
    )  # By our answer, then the truth.
    if not (inside and outside):
        return counts[0, 0] + counts[1, 1]
    ours = np.arange(2)[:, None, None] - (hits + false) / (inside + outside)
    theirs = np.arange(2)[:, None] - inside / (inside + outside)
    alignment = 2 * ours * theirs / (ours**2 + theirs**2)
    return np.asarray((counts * (1 + alignment) ** 2 / 4).sum(axis=(0, 1)))
