"""What a run starts from: its data, an earlier model, and a recipe cut down to what they can teach."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from salient_export.data import DataError, Sample, find_datasets, read_dataset
from salient_export.networks.registry import finds_objects
from salient_export.recipe import Recipe
from salient_export.training.batches import kind_of
from salient_export.training.rank_examples import has_ranks
from salient_export.training.run import INFO, TrainedModel, load_run, new_model
from salient_sdk.store import open_bundle
from salient_sdk.store.manifest import HEADS

SHIPPED = "shipped"


def read_training_data(root: Path, recipe: Recipe, taught: bool) -> list[Sample]:
    """The `train` split of every data set in or under `root`, without the kinds that the recipe never draws.

    Photos without labels are kept only if they will be `taught`.
    """
    samples = [
        one for folder in find_datasets(root) for one in read_dataset(folder, "train", unlabelled=True)
    ]
    if not samples:
        raise DataError(f"{root} has no training images.")
    mix = recipe.schedule.mix
    shares = {
        "salient": mix.salient,
        "objects": mix.objects,
        "gaze": mix.gaze,
        "unlabelled": mix.unlabelled * taught,
    }
    drawn = [sample for sample in samples if shares[kind_of(sample)]]
    if not drawn:
        kinds = ", ".join(kind for kind, share in shares.items() if share)
        raise DataError(
            f"This recipe learns from labels of the kind {kinds}, and {root} has none. "
            "`salient-export labels` can label photos."
        )
    return drawn


def is_held_out(sample: Sample, recipe: Recipe) -> bool:
    """Whether only the rank network sees the image. Its name decides, so that every run holds out the same ones."""
    lot = zlib.crc32(sample.id.encode(errors="replace")) / 2**32
    return sample.fixations is not None and lot < recipe.ranker.held_out


def load_earlier(source: Path, preset: str) -> TrainedModel:
    """A run, a bundle, or the shipped bundle for the word "shipped". Of a bundle, `preset` if it has that one."""
    if (source / INFO).exists():
        return load_run(source)
    bundle = open_bundle(None if str(source) == SHIPPED and not source.exists() else source)
    chosen = bundle.preset(preset if preset in bundle.presets else None)
    model = new_model(Recipe().changed(chosen.entry.recipe), chosen.entry.training_data)
    model.load(load_bundle_weights(bundle.path, chosen.name))
    return model


def load_bundle_weights(bundle: Path, preset: str | None = None) -> dict[str, Tensor]:
    """A preset's weights in float32, under a run's keys, so that training can go on from them."""
    weights = load_file(open_bundle(bundle).preset(preset).file(HEADS))
    return {name: value.float() if value.is_floating_point() else value for name, value in weights.items()}


def without_maps_of(teacher: Recipe, samples: Sequence[Sample]) -> list[Sample]:
    """Drops the stored model-labelled maps of the kinds that the teacher draws: it sees the very view."""
    return [
        replace(
            sample,
            taught_mask=None if teacher.heads.saliency else sample.taught_mask,
            taught_attention=None if teacher.heads.attention else sample.taught_attention,
        )
        for sample in samples
    ]


def teachable(
    recipe: Recipe, samples: Sequence[Sample], init: Recipe | None, teacher: Recipe | None
) -> Recipe:
    """Switches off the heads that nothing would train, so that no bundle gives the output of random weights."""
    untaught = teacher is None and finds_objects(recipe)
    if untaught and not any(sample.annotations or sample.taught or sample.salient_mask for sample in samples):
        raise DataError(
            "These images have no masks to learn objects from. Start from the shipped model with "
            f"--init {SHIPPED}, or add masks with `salient-export labels`."
        )
    heads = {}
    for name, present in _labelled(samples).items():
        # A teacher's attention does not reach the region heads, which learn from fixations alone.
        source = init if name == "attention" else teacher
        heads[name] = getattr(recipe.heads, name) and (
            present or bool(source and getattr(source.heads, name))
        )
    ranks = any(map(has_ranks, samples)) or bool(init and init.ranker.enabled)
    return recipe.changed({"heads": heads, "ranker": {"enabled": recipe.ranker.enabled and ranks}})


def would_forget(start: Recipe, samples: Sequence[Sample]) -> bool:
    """Whether a model of that recipe has a head that these samples cannot teach."""
    unlabelled = [name for name, present in _labelled(samples).items() if not present]
    # People's labels seldom cover objects of every class.
    lacks_objects = bool(start.heads.proposals) and not any(sample.taught for sample in samples)
    return finds_objects(start) and (
        any(getattr(start.heads, name) for name in unlabelled)
        or lacks_objects
        or not all(s.labelled for s in samples)
    )


def _labelled(samples: Sequence[Sample]) -> dict[str, bool]:
    """For each optional head, whether any sample has labels for it."""
    return {
        "saliency": any(sample.salient_mask or sample.taught_mask for sample in samples),
        "faces": any(sample.faces for sample in samples),
        "attention": any(sample.fixations for sample in samples),
        "things": any(
            s.things or any(one.category for one in (*(s.annotations or ()), *(s.taught or ())))
            for s in samples
        ),
        "stuff": any(sample.stuff for sample in samples),
    }
