"""What a run starts from: its data, an earlier model, and a recipe cut down to what they can teach."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from salient_export.data import DataError, Sample, find_datasets, read_dataset
from salient_export.recipe import Recipe
from salient_export.training.batches import kind_of
from salient_export.training.rank_examples import has_ranks
from salient_export.training.run import INFO, TrainedModel, load_run, new_model
from salient_sdk.store import open_bundle

SHIPPED = "shipped"


def read_training_data(root: Path, recipe: Recipe) -> list[Sample]:
    """The `train` split of every data set in or under `root`, without the kinds that the recipe never draws."""
    samples = [sample for folder in find_datasets(root) for sample in read_dataset(folder, "train")]
    if not samples:
        raise DataError(f"{root} has no training images.")
    shares = recipe.schedule.mix.model_dump()
    drawn = [sample for sample in samples if shares[kind_of(sample)]]
    if not drawn:
        kinds = ", ".join(kind for kind, share in shares.items() if share and kind != "empty")
        raise DataError(f"This recipe learns from labels of the kind {kinds}, and {root} has none.")
    return drawn


def load_earlier(source: Path, preset: str) -> TrainedModel:
    """A run, a bundle, or the shipped bundle for the word "shipped". Of a bundle, `preset` if it has that one."""
    if (source / INFO).exists():
        return load_run(source)
    from salient_export.exporting import load_bundle_weights

    bundle = open_bundle(None if str(source) == SHIPPED and not source.exists() else source)
    chosen = bundle.preset(preset if preset in bundle.presets else None)
    model = new_model(Recipe().changed(chosen.entry.recipe), chosen.entry.training_data)
    model.load(load_bundle_weights(bundle.path, chosen.name))
    return model


def teachable(
    recipe: Recipe, samples: Sequence[Sample], init: Recipe | None, teacher: Recipe | None
) -> Recipe:
    """Switches off the heads that nothing would train, so that no bundle gives the output of random weights."""
    untaught = teacher is None and recipe.trunk.kind != "vgg16"
    if untaught and not any(sample.annotations or sample.salient_mask for sample in samples):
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
    return start.trunk.kind != "vgg16" and any(getattr(start.heads, name) for name in unlabelled)


def _labelled(samples: Sequence[Sample]) -> dict[str, bool]:
    """For each optional head, whether any sample has labels for it."""
    return {
        "saliency": any(sample.salient_mask for sample in samples),
        "attention": any(sample.fixations for sample in samples),
        "things": any(s.things or any(one.category for one in s.annotations or ()) for s in samples),
        "stuff": any(sample.stuff for sample in samples),
    }
