"""Seeded batches that mix data sets with different kinds of labels."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset, default_collate

from salient_export.data import Sample, masks
from salient_export.labels.density import density_map
from salient_export.labels.regions import median_frequency_weights, quantize
from salient_export.recipe import Recipe
from salient_export.training.empty_scenes import empty_scene
from salient_export.training.heat import dense_targets
from salient_export.training.lettering import with_text
from salient_export.training.pasting import paste_among
from salient_export.training.product_shots import product_shot
from salient_export.training.targets import Targets, add_object, empty_targets, make_targets, product_targets
from salient_export.training.views import View, jitter_colour, random_view
from salient_sdk.images import load_image
from salient_sdk.preprocess import input_size, resize

Batch = dict[str, Tensor]
ASPECTS = np.array([3 / 4, 1, 4 / 3, 1.6])
"""A batch has one shape, and draws on the images nearest to it."""
SCALES = (0.8, 1.0, 1.2)
GROWING = 0.85
"""The share of the steps over which the input grows to its full size, by the same factor in each."""


def kind_of(sample: Sample) -> str:
    """Which share of the recipe's `mix` the image belongs to."""
    if sample.fixations is not None or sample.attention is not None:
        return "gaze"
    if sample.salient_mask is not None:
        return "salient"
    return "objects" if sample.labelled else "unlabelled"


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
        random = np.random.default_rng([schedule.seed, 0, step])
        shape = self.shapes[random.choice(len(self.samples), p=self.weights)]
        grown = schedule.first_pixels ** max(1 - step / (GROWING * schedule.steps), 0)
        pixels = int(self.recipe.pixels * grown * random.choice(SCALES))
        size = input_size(round(1200 * ASPECTS[shape]), 1200, pixels)
        if self.process:  # All take one size, so that none waits for another.
            random = np.random.default_rng([schedule.seed, self.process, step])
        # Neighbouring shapes join in, or a data set of one shape would fill whole batches.
        weights = self.weights * 0.3 ** np.abs(self.shapes - shape)
        chosen = random.choice(len(self.samples), schedule.batch_size, p=weights / weights.sum())
        examples = [self._example(random, self.samples[i], size) for i in chosen.tolist()]
        if schedule.mix.pasted:
            paste_among(random, examples, schedule.mix.pasted)
        if self.recipe.heads.proposals:
            examples = [example | dense_targets(random, example, schedule.drawn) for example in examples]
        return default_collate(examples)

    def _example(self, random: np.random.Generator, sample: Sample, size: tuple[int, int]) -> Targets:
        mix, lot = self.recipe.schedule.mix, random.random()
        if lot < mix.empty:
            return empty_targets(View((0, 0, *size), size, False)) | {"image": empty_scene(random, size)}
        # Gaze depends on framing and colour more than outlines do, so its images change less.
        gentle = kind_of(sample) == "gaze"
        zoom = (0.8, 1.08) if gentle else (1.0, 1.5) if random.random() < 0.25 else (0.8, 1.05)
        view = random_view(random, sample.width, sample.height, size, zoom)
        image = view.image(load_image(sample.image).pixels, int(random.integers(256)))
        if lot < mix.empty + mix.products:
            subject = view.shares(masks.read_binary(sample.salient_mask), 1) if sample.salient_mask else None
            if subject is None and min(view.window) < 0:  # A print fills its shape.
                image = resize(load_image(sample.image).pixels, size)
            image, opacity = product_shot(random, image, subject)
            return product_targets(view, opacity) | {"image": image}
        targets = make_targets(sample, view, self.all_classes[sample.dataset])
        if not gentle and lot > 1 - mix.text:
            lettered, area = with_text(random, image)
            if np.count_nonzero(targets["owners"][area[1::2, 1::2]]) < 0.3 * area.sum() / 4:
                image, targets["density"][:] = lettered, 0  # The text would draw the gaze.
                add_object(targets, area)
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
