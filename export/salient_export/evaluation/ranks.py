"""Scores rankings against reference boxes, and against ranked masks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from numpy.typing import NDArray

from salient_export.data import Sample, masks
from salient_export.evaluation.outputs import Output
from salient_export.evaluation.scorer import Figures, Scorer, means, ratio
from salient_export.labels.rank_maps import paint_rank_map, ranked_objects
from salient_export.metrics import ranking
from salient_export.metrics.overlap import mask_iou

BOXES = 10
BASELINES = ("area", "centre", "gaze_mass")


class ReferenceRanks(Scorer):
    """The top ten boxes against a sample's reference boxes; with a `baseline`, in that rule's order."""

    def __init__(self, baseline: str | None = None) -> None:
        self._baseline = baseline

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if sample.reference_boxes is None or output.objects is None:
            return None
        if self._baseline == "gaze_mass" and "attention" not in output.maps:
            return None
        boxes = np.array([one.box for one in output.objects[:BOXES]], float).reshape(-1, 4)
        if self._baseline:
            boxes = boxes[np.argsort(-self._merit(boxes, sample, output), kind="stable")]
        return asdict(ranking.box_scores(sample.reference_boxes, boxes))

    def summary(self, rows: Sequence[Figures]) -> Figures:
        return ranking_summary(rows)

    def _merit(self, boxes: NDArray[np.float64], sample: Sample, output: Output) -> NDArray[np.float64]:
        if self._baseline == "area":
            return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
        if self._baseline == "centre":
            return -np.linalg.norm(boxes[:, :2] + boxes[:, 2:] - (sample.width, sample.height), axis=1)
        attention = output.maps["attention"]()
        return np.array(
            [attention[y0:y1, x0:x1].sum() for x0, y0, x1, y1 in boxes.round().astype(int)], float
        )


class MaskRanks(Scorer):
    """The rank map against ranked masks, as results on the ASSR data set are reported."""

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if "rank_map" not in output.maps or all(one.rank is None for one in sample.annotations or ()):
            return None
        rank_map, shapes = output.maps["rank_map"](), masks.decode_all(ranked_objects(sample), sample)
        truth = masks.read_grey(sample.rank_map) if sample.rank_map else paint_rank_map(sample)
        greys = ranking.mean_greys(rank_map, shapes)
        iou = mask_iou(shapes, output.masks(sample, ranking.LEVELS))
        return {
            "sor": ranking.sor(greys),
            "sa_sor": None if output.objects is None else ranking.sa_sor(ranking.matched_levels(iou)),
            "ndcg": ranking.ndcg(greys),
            "mae": ranking.rank_mae(rank_map, truth),
            "mae_binary": float(np.mean((rank_map > 0) != (truth > 0))),
        }

    def summary(self, rows: Sequence[Figures]) -> Figures:
        return {**_sor(rows), **means(rows, rows[0])}


def ranking_summary(rows: Sequence[Figures]) -> Figures:
    """A data set's figures from the `OrderScores` of its images."""
    return {**_sor(rows), **means(rows, ("sa_sor", "first")), "found": ratio(rows, "matched", "references")}


def _sor(rows: Sequence[Figures]) -> Figures:
    return {**means(rows, ["sor"]), "images_used": sum(row["sor"] is not None for row in rows)}
