"""Scores of a salient object map, through PySODMetrics."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import py_sod_metrics as sod
from numpy.typing import NDArray


@dataclass(frozen=True)
class MaskScores:
    """One image's scores.

    Attributes:
        f_curve, e_curve: (256,), the F-measure (beta squared 0.3) and the E-measure at each threshold. A data
            set's mean and maximum are those of the mean curve.
        mae_unstretched: The error of the probabilities as they are.
    """

    s: float
    mae: float
    mae_unstretched: float
    f_curve: NDArray[np.float64]
    e_curve: NDArray[np.float64]


def mask_scores(probability: NDArray[np.float32], truth: NDArray[np.bool_]) -> MaskScores:
    """Scores a map in 0..1 as published tables do: saved with 8 bits, then stretched to fill 0..1."""
    stretched, truth = sod.utils.prepare_data(
        np.rint(probability * 255).astype(np.uint8), truth * np.uint8(255)
    )
    f = sod.FmeasureV2({"f": sod.FmeasureHandler(with_dynamic=True, with_adaptive=False, beta=0.3)})
    s, e, mae = sod.Smeasure(), sod.Emeasure(), sod.MAE()
    for metric in (f, s, e, mae):
        metric.step(stretched, truth, normalize=False)
    return MaskScores(
        s=float(s.get_results()["sm"]),
        mae=float(mae.get_results()["mae"]),
        mae_unstretched=float(np.abs(probability - truth).mean()),
        f_curve=f.get_results()["f"]["dynamic"],
        e_curve=e.get_results()["em"]["curve"],
    )
