"""Scores masks: of every object, of the salient objects, and of the salient foreground.

Images with model-labelled objects are passed over: a model's masks say nothing about how good a model's are.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from salient_export.data import Annotation, Sample, masks
from salient_export.evaluation.outputs import TOP_K, Output
from salient_export.evaluation.scorer import Figures, Scorer, means
from salient_export.labels.rank_maps import ranked_objects
from salient_export.metrics.average_precision import MaskAveragePrecision
from salient_export.metrics.overlap import MATCH_IOU, best_union_iou, mask_iou
from salient_export.metrics.ranking import LEVELS
from salient_export.metrics.salient_mask import mask_scores

SMALLEST_SHARE = 0.01


class Instances(Scorer):
    """How well the top twenty masks cover each object over 1% of the image, whatever its class."""

    def __init__(self) -> None:
        self._precision = MaskAveragePrecision()

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if sample.annotations is None or output.objects is None or not output.every_object:
            return None
        if sample.model_labelled:
            return None
        void = masks.read_binary(sample.void) if sample.void else None
        truth, predicted = masks.decode_all(sample.annotations, sample), output.masks(sample, TOP_K)
        smallest = SMALLEST_SHARE * sample.width * sample.height
        scored = np.array(
            [not one.crowd and masks.area(one.rle) > smallest for one in sample.annotations], bool
        )
        if void is not None:
            truth, predicted = truth & ~void, predicted & ~void
        self._precision.add(
            [(masks.encode(mask), one.crowd) for mask, one in zip(truth, sample.annotations, strict=True)],
            [
                (masks.encode(mask), one.confidence)
                for mask, one in zip(predicted, output.objects, strict=True)
            ],
        )
        return {"best_iou": mask_iou(truth[scored], predicted).max(axis=1, initial=0).tolist()}

    def summary(self, rows: Sequence[Figures]) -> Figures:
        best = [
            {"mean_best_iou": iou, "recall50": iou >= MATCH_IOU} for row in rows for iou in row["best_iou"]
        ]
        return {
            "objects": len(best),
            **means(best, ("mean_best_iou", "recall50")),
            **self._precision.result(),
        }


class SalientInstances(Scorer):
    """Mask AP of the first five objects against the ranked ones, or of the salient against the salient."""

    def __init__(self) -> None:
        self._precision = MaskAveragePrecision()

    def score(self, sample: Sample, output: Output) -> Figures | None:
        objects = sample.annotations or ()
        if output.objects is None or sample.model_labelled:
            return None
        truth: Sequence[Annotation]
        if any(one.rank is not None for one in objects):
            truth, predicted = ranked_objects(sample), list(output.objects[:LEVELS])
        elif any(one.salient is not None for one in objects):
            truth, predicted = (
                [one for one in objects if one.salient],
                [one for one in output.objects if one.salient],
            )
        else:
            return None
        self._precision.add(
            [(one.rle, one.crowd) for one in truth],
            [(masks.encode(one.mask()), one.confidence) for one in predicted],
        )
        return {"true": len(truth), "predicted": len(predicted)}

    def summary(self, rows: Sequence[Figures]) -> Figures:
        return self._precision.result()


class Coverage(Scorer):
    """Whether the first few objects together make up the salient foreground."""

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if sample.salient_mask is None or output.objects is None or sample.model_labelled:
            return None
        iou = best_union_iou(output.masks(sample, LEVELS), masks.read_binary(sample.salient_mask))
        return {"covered": float(iou >= MATCH_IOU), "union_iou": iou}


class SalientMask(Scorer):
    """The probability map against the salient foreground."""

    def __init__(self) -> None:
        self._curves: NDArray[np.float64] = np.zeros((2, 256))

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if sample.salient_mask is None or "probability" not in output.maps or sample.model_labelled:
            return None
        scores = mask_scores(output.maps["probability"](), masks.read_binary(sample.salient_mask))
        curves = np.stack([scores.f_curve, scores.e_curve])
        self._curves += curves
        return {
            "s": scores.s,
            "mae": scores.mae,
            "mae_unstretched": scores.mae_unstretched,
            **_of_curves(curves),
        }

    def summary(self, rows: Sequence[Figures]) -> Figures:
        return {**means(rows, rows[0]), **_of_curves(self._curves / len(rows))}


def _of_curves(curves: NDArray[np.float64]) -> Figures:
    f, e = curves.tolist()
    return {"mean_f": sum(f) / len(f), "max_f": max(f), "mean_e": sum(e) / len(e), "max_e": max(e)}
