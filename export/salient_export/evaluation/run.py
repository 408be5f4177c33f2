"""Runs a method over a data set and gathers every figure that its labels allow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from salient_export.data import UNDIVIDED, DataError, Sample, find_datasets, list_splits, read_dataset
from salient_export.data.progress import track
from salient_export.evaluation import any_class
from salient_export.evaluation.cutouts import Cutouts
from salient_export.evaluation.gaze import GazeMap, OtherFixations, Regions
from salient_export.evaluation.objects import Coverage, Instances, SalientInstances, SalientMask
from salient_export.evaluation.outputs import Method
from salient_export.evaluation.ranks import BASELINES, MaskRanks, ReferenceRanks
from salient_export.evaluation.scorer import Figures, Scorer


@dataclass(frozen=True)
class Report:
    """Figures by group: `summary` for the data set, and `images` for each image by its id."""

    summary: dict[str, Figures]
    images: dict[str, dict[str, Figures]]


def read_split(roots: Sequence[Path], split: str) -> dict[str, list[Sample]]:
    """The samples of each data set under `roots`, by its name. One that has no splits is taken whole."""
    datasets: dict[str, list[Sample]] = {}
    for root in roots:
        folders = {folder: list_splits(folder) for folder in find_datasets(root)}
        read = {
            folder: samples
            for folder, splits in folders.items()
            if (samples := read_dataset(folder, UNDIVIDED if UNDIVIDED in splits else split))
        }
        if not read:
            present = sorted({name for splits in folders.values() for name in splits})
            raise DataError(f"{root} has no images in a split {split!r}. Its splits: {', '.join(present)}.")
        for folder, samples in read.items():
            datasets[str(folder) if samples[0].dataset in datasets else samples[0].dataset] = samples
    return datasets


def evaluate(
    samples: Sequence[Sample], method: Method, *, limit: int | None = None, baselines: bool = False
) -> Report:
    """Scores `method`, which runs once for each image.

    Args:
        limit: Score only so many images, evenly spaced, since names often sort by source.
        baselines: Also order the method's boxes by area, by centre and by gaze mass.
    """
    others = OtherFixations(samples)
    # Model-labelled objects flatter the model that drew them, so the group's name says what they are.
    drawn = any(sample.model_labelled for sample in samples)
    scorers: dict[str, Scorer] = {
        "reference_ranks": ReferenceRanks(),
        **{f"reference_ranks_by_{rule}": ReferenceRanks(rule) for rule in BASELINES if baselines},
        "ranks_of_model_labelled_objects" if drawn else "ranks": MaskRanks(),
        "objects_of_any_class": any_class.AnyClass(),
        **{
            f"objects_of_any_class_by_{rule}": any_class.AnyClass(rule)
            for rule in any_class.BASELINES
            if baselines
        },
        "first_names": any_class.FirstNames(),
        "faces": any_class.Faces(),
        "instances": Instances(),
        "salient_instances": SalientInstances(),
        "salient_mask": SalientMask(),
        "cutouts": Cutouts(),
        "coverage": Coverage(),
        "attention": GazeMap("attention", others),
        "regions": Regions("regions", others),
        "restricted_regions": Regions("restricted_regions", others),
    }
    count = min(limit or len(samples), len(samples))
    images = {}
    for sample in track([samples[step * len(samples) // count] for step in range(count)]):
        output = method(sample)
        scored = {group: scorer.score(sample, output) for group, scorer in scorers.items()}
        images[sample.id] = {group: figures for group, figures in scored.items() if figures is not None}
    summary = {}
    for group, scorer in scorers.items():
        if rows := [groups[group] for groups in images.values() if group in groups]:
            summary[group] = {"images": len(rows), **scorer.summary(rows)}
    return Report(summary, images)
