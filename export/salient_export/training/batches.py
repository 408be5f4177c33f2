"""Seeded batches that mix data sets with different kinds of labels."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from salient_export.data import Sample
from salient_export.labels.density import density_map
from salient_export.labels.regions import median_frequency_weights, quantize
from salient_export.recipe import Recipe
from salient_export.training.empty_scenes import empty_scene
from salient_export.training.targets import Targets, empty_targets, make_targets
from salient_export.training.views import View, jitter_colour, random_view
from salient_sdk.images import load_image
from salient_sdk.preprocess import input_size

Batch = dict[str, Tensor]
ASPECTS = np.array([3 / 4, 1, 4 / 3, 1.6])
"""A batch has one shape, and draws on the images nearest to it."""
SCALES = (0.8, 1.0, 1.2)


def kind_of(sample: Sample) -> str:
    """Which share of the recipe's `mix` the image belongs to."""
    if sample.fixations is not None:
        return "gaze"
    return "objects" if sample.salient_mask is None else "salient"


class Batches(Dataset[Batch]):
    """Batch `step` depends on the seed, the process and the step alone, so a resumed run sees the same ones."""

    def __init__(self, samples: Sequence[Sample], recipe: Recipe, process: int = 0) -> None:
        self.samples, self.recipe, self.process = samples, recipe, process
        self.weights = _weights(samples, recipe)
        proportions = np.log([sample.width / sample.height for sample in samples])
        self.shapes = np.abs(proportions[:, None] - np.log(ASPECTS)).argmin(axis=1)
        classes: dict[str, set[int]] = defaultdict(set)
        for sample in samples:
            classes[sample.dataset] |= {one.category for one in sample.annotations or ()}
        self.all_classes = {dataset: len(found) >= 60 for dataset, found in classes.items()}

    def __getitem__(self, step: int) -> Batch:
        schedule = self.recipe.schedule
        random = np.random.default_rng([schedule.seed, self.process, step])
        shape = self.shapes[random.choice(len(self.samples), p=self.weights)]
        size = input_size(round(1200 * ASPECTS[shape]), 1200, int(self.recipe.pixels * random.choice(SCALES)))
        # Neighbouring shapes join in, or a data set of one shape would fill whole batches.
        weights = self.weights * 0.3 ** np.abs(self.shapes - shape)
        chosen = random.choice(len(self.samples), schedule.batch_size, p=weights / weights.sum())
        return default_collate([self._example(random, self.samples[i], size) for i in chosen])

    def _example(self, random: np.random.Generator, sample: Sample, size: tuple[int, int]) -> Targets:
        if random.random() < self.recipe.schedule.mix.empty:
            return empty_targets(View((0, 0, *size), size, False)) | {"image": empty_scene(random, size)}
        # Gaze depends on framing and colour more than outlines do, so its images change less.
        gentle = kind_of(sample) == "gaze"
        zoom = (0.8, 1.08) if gentle else (1.0, 1.5) if random.random() < 0.25 else (0.8, 1.05)
        view = random_view(random, sample.width, sample.height, size, zoom)
        image = view.image(load_image(sample.image).pixels, int(random.integers(256)))
        targets = make_targets(sample, view, self.all_classes[sample.dataset])
        return targets | {"image": jitter_colour(random, image, 0.5 if gentle else 1.0)}


def _weights(samples: Sequence[Sample], recipe: Recipe) -> NDArray[np.float64]:
    """Within a kind, a data set is drawn by the square root of its size, so that small ones still count."""
    sizes = Counter((kind_of(sample), sample.dataset) for sample in samples)
    kinds = np.array([kind_of(sample) for sample in samples])
    weights = np.array([1 / math.sqrt(sizes[kind_of(sample), sample.dataset]) for sample in samples])
    for kind in set(kinds):
        share = getattr(recipe.schedule.mix, kind)
        weights[kinds == kind] *= share / weights[kinds == kind].sum()
    return weights / weights.sum()


def level_weights(samples: Sequence[Sample], levels: int) -> NDArray[np.float32]:
    """Median frequency balancing over the training images (He and Pugeault, section III-C)."""
    maps = []
    for sample in samples:
        if sample.fixations is not None:
            scale = 80 / max(sample.width, sample.height)
            grid = math.ceil(sample.width * scale), math.ceil(sample.height * scale)
            maps.append(quantize(density_map(sample.fixations.xy * scale, *grid), levels))
    return median_frequency_weights(maps, levels)
