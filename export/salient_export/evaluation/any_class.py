"""Scores what is ranked, whatever its class: the objects, their order, their names, and faces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_export.data import Sample, masks
from salient_export.evaluation.outputs import Output
from salient_export.evaluation.ranks import BOXES, ranking_summary
from salient_export.evaluation.scorer import Figures, Scorer, ratio
from salient_export.metrics.overlap import box_iou, mask_iou, match
from salient_export.metrics.ranking import LEVELS, order_scores

BASELINES = ("area", "gaze_mass")
DARKEST_GRADE, SMALLEST_GRADE = 33, 0.005
SMALLEST_FACE, FACE_IOU = 0.05, 0.3
"""People draw a face around the whole head, and detectors from brow to chin, so the two overlap little."""


class AnyClass(Scorer):
    """The top ten masks against `reference_objects.json` or `grades/`; with a `baseline`, in that rule's order."""

    def __init__(self, baseline: str | None = None) -> None:
        self._baseline = baseline

    def score(self, sample: Sample, output: Output) -> Figures | None:
        truth = _reference_masks(sample)
        if truth is None or output.objects is None:
            return None
        if self._baseline == "gaze_mass" and "attention" not in output.maps:
            return None
        shapes = output.masks(sample, BOXES)
        order = np.arange(len(shapes))
        if self._baseline:
            weights = output.maps["attention"]() if self._baseline == "gaze_mass" else 1
            order = np.argsort(-(shapes * weights).sum(axis=(1, 2)), kind="stable")
        size = truth.shape[:0:-1]
        scaled = [
            cv2.resize(shapes[i].view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT) for i in order
        ]
        matches = match(mask_iou(truth, np.array(scaled, bool).reshape(-1, *truth.shape[1:])))
        figures = asdict(order_scores(matches)) | {
            "first": float(matches[0] == 0) if len(matches) else None,
            "top_three": min(len(shapes), 3),
            "top_three_matched": int(np.isin(matches, range(3)).sum()),
        }
        if sample.reference_objects is None:
            return figures
        pairs = [
            (one.label, at >= 0, output.objects[order[at]].label if at >= 0 else None)
            for one, at in zip(sample.reference_objects, matches.tolist(), strict=True)
        ]
        return figures | {
            "named": sum(bool(name) for name, _, _ in pairs),
            "named_matched": sum(bool(name) and found for name, found, _ in pairs),
            "unnamed": sum(not name for name, _, _ in pairs),
            "unnamed_matched": sum(not name and found for name, found, _ in pairs),
            "right": sum(bool(name) and ours == name for name, _, ours in pairs),
            "wrong": sum(bool(name and ours) and ours != name for name, _, ours in pairs),
        }

    def summary(self, rows: Sequence[Figures]) -> Figures:
        figures = ranking_summary(rows) | {"top_three_real": ratio(rows, "top_three_matched", "top_three")}
        if "named" not in rows[0]:
            return figures
        return figures | {
            "named_found": ratio(rows, "named_matched", "named"),
            "unnamed_found": ratio(rows, "unnamed_matched", "unnamed"),
            "names_right": ratio(rows, "right", "named_matched"),
            "names_wrong": ratio(rows, "wrong", "named_matched"),
        }


def _reference_masks(sample: Sample) -> NDArray[np.bool_] | None:
    if sample.reference_objects is not None:
        return (
            np.array([masks.decode(one) for one in sample.reference_objects])
            if sample.reference_objects
            else None
        )
    if sample.grades is None:
        return None
    grades = masks.read_grey(sample.grades)
    greys = np.flatnonzero(np.bincount(grades.ravel()) >= SMALLEST_GRADE * grades.size)
    return grades == greys[greys >= DARKEST_GRADE][::-1][:LEVELS, None, None]


class FirstNames(Scorer):
    """For photos without labels. If no COCO name fits their subjects, every name counted here is wrong."""

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if sample.labelled or output.objects is None or not output.every_object:
            return None
        name = output.objects[0].label if output.objects else None
        return {
            "has_object": float(bool(output.objects)),
            "named": float(bool(name)),
            "person": float(name == "person"),
        }


class Faces(Scorer):
    """Recall of the faces of a twentieth of the height and more, and precision against faces of any size."""

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if sample.faces is None or output.faces is None:
            return None
        truth = np.array(sample.faces).reshape(-1, 4)
        found = match(box_iou(truth, output.faces), FACE_IOU) >= 0
        large = truth[:, 3] - truth[:, 1] >= SMALLEST_FACE * sample.height
        counts = {
            "faces": large.sum(),
            "found": (found & large).sum(),
            "given": len(output.faces),
            "real": found.sum(),
        }
        return {name: int(count) for name, count in counts.items()}

    def summary(self, rows: Sequence[Figures]) -> Figures:
        return {"recall": ratio(rows, "found", "faces"), "precision": ratio(rows, "real", "given")}
