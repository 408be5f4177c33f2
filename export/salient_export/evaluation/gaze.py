"""Scores the attention map and the region maps against fixations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from salient_export.data import Sample
from salient_export.evaluation.outputs import Output
from salient_export.evaluation.scorer import Figures, Scorer, means
from salient_export.labels.density import density_map
from salient_export.labels.ranks import pixels_of
from salient_export.labels.regions import quantize
from salient_export.metrics import gaze

MOST_SHUFFLED = 20_000
"""Enough to settle the shuffled AUC, and keeps its cost from growing with the data set."""


class OtherFixations:
    """The fixations of a whole split, or a seeded sample of them: the negatives of the shuffled AUC."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._numbers = {sample.id: number for number, sample in enumerate(samples)}
        rows = [
            np.c_[one.fixations.xy / (one.width, one.height), np.full(len(one.fixations.xy), number)]
            for number, one in enumerate(samples)
            if one.fixations
        ]
        self._points = np.concatenate([np.zeros((0, 3)), *rows])
        if len(self._points) > MOST_SHUFFLED:
            self._points = np.random.default_rng(0).choice(self._points, MOST_SHUFFLED, replace=False)

    def on(self, sample: Sample) -> gaze.Pixels:
        """Those made on other images, scaled to this one."""
        shares = self._points[self._points[:, 2] != self._numbers[sample.id], :2]
        return pixels_of(
            (shares * (sample.width, sample.height)).astype(np.float32), sample.width, sample.height
        )


class GazeMap(Scorer):
    """One of the output's maps as a predictor of fixations."""

    def __init__(self, name: str, others: OtherFixations) -> None:
        self._name, self._others = name, others

    def score(self, sample: Sample, output: Output) -> Figures | None:
        if sample.fixations is None or self._name not in output.maps:
            return None
        saliency = output.maps[self._name]().astype(np.float32, copy=False)
        fixated, elsewhere = (
            pixels_of(sample.fixations.xy, sample.width, sample.height),
            self._others.on(sample),
        )
        return {
            "nss": gaze.nss(saliency, fixated),
            "auc_judd": gaze.auc_judd(saliency, fixated),
            "shuffled_auc": gaze.shuffled_auc(saliency, fixated, elsewhere) if len(elsewhere[0]) else None,
        }


class Regions(GazeMap):
    """A region map: as a predictor of fixations, and by level against the quantised density of fixations."""

    def __init__(self, name: str, others: OtherFixations) -> None:
        super().__init__(name, others)
        self._counts: list[NDArray[np.intp]] = []

    def score(self, sample: Sample, output: Output) -> Figures | None:
        figures = super().score(sample, output)
        if figures is None or sample.fixations is None:
            return None
        truth = quantize(density_map(sample.fixations.xy, sample.width, sample.height), output.levels)
        self._counts.append(gaze.level_counts(output.maps[self._name](), truth, output.levels))
        return {**figures, **gaze.level_accuracy(self._counts[-1])}

    def summary(self, rows: Sequence[Figures]) -> Figures:
        return {**means(rows, rows[0]), **gaze.level_accuracy(np.sum(self._counts, axis=0))}
