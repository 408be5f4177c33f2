"""Scores the opacity of cut-outs against salient masks and mattes."""

from __future__ import annotations

from salient_export.data import Sample, masks
from salient_export.evaluation.outputs import Output
from salient_export.evaluation.scorer import Figures, Scorer
from salient_export.metrics.cutouts import alpha_error, boundary_iou, is_hazy


class Cutouts(Scorer):
    """A matte is the reference where the data set has one, and else the salient mask."""

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if "cutout" not in output.maps or sample.model_labelled:
            return None
        if sample.alpha is not None:
            truth = masks.read_grey(sample.alpha) / 255
        elif sample.salient_mask is not None:
            truth = masks.read_binary(sample.salient_mask).astype(float)
        else:
            return None
        alpha = output.maps["cutout"]() / 255
        return {
            "hazy": float(is_hazy(alpha)),
            "boundary_iou": boundary_iou(alpha > 0.5, truth > 0.5),
            "alpha_error": alpha_error(alpha, truth),
        }
