"""A whole run: the network, then the rank network on the objects that it finds."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import distributed

from salient_export.data import Sample
from salient_export.recipe import Recipe
from salient_export.training import run as runs
from salient_export.training.loop import Process, fit_network
from salient_export.training.rank_examples import collect_examples, has_ranks
from salient_export.training.rank_fitting import fit_ranker
from salient_export.training.starting import (
    is_held_out,
    load_earlier,
    read_training_data,
    teachable,
    without_maps_of,
    would_forget,
)
from salient_sdk.errors import DeviceError, ModelError

FEWEST_HELD_OUT = 50
"""Fewer images would teach the rank network less than the network's own do."""


def train(
    recipe: Recipe,
    data: Path,
    run: Path,
    *,
    init: Path | None = None,
    teacher: Path | None = None,
    device: str = "auto",
    workers: int | None = None,
) -> None:
    """Trains into the folder `run`, and skips whatever a killed attempt finished there.

    Args:
        init: A run or bundle to start from. If the data has no labels for one of its outputs, it is also
            the default teacher, so that the output is not forgotten.
        teacher: A run or bundle whose answers stand in for missing labels, and for model-labelled maps.
    """
    with _process(device, workers) as process:
        samples = read_training_data(data, recipe, taught=bool(init or teacher))
        start = load_earlier(init, recipe.preset) if init else None
        master = load_earlier(teacher, recipe.preset) if teacher else None
        if master is not None:
            samples = without_maps_of(master.recipe, samples)
        if master is None and start is not None and would_forget(start.recipe, samples):
            master = start
        recipe = teachable(
            recipe, samples, start.recipe if start else None, master.recipe if master else None
        )
        datasets = {sample.dataset for sample in samples}.union(*(m.datasets for m in (start, master) if m))
        torch.manual_seed(recipe.schedule.seed)
        model = runs.new_model(recipe, sorted(datasets), data.resolve())
        if start is not None:
            _inherit(model, start)
        elif recipe.trunk.weights and not model.network.hub_files():
            model.network.start_from(recipe.trunk.weights)
        _claim(run, model, process)

        held_out = [sample for sample in samples if is_held_out(sample, recipe)]
        seen = [sample for sample in samples if not is_held_out(sample, recipe)]
        if len(held_out) < FEWEST_HELD_OUT:
            held_out, seen = [], samples
        if not (run / runs.NETWORK).exists():
            fit_network(model, master.network if master else None, seen, run, process)
            if process.index == 0:
                own = {key: value for key, value in model.weights().items() if key.startswith("network.")}
                runs.write_tensors(run / runs.NETWORK, own)
                (run / runs.CHECKPOINT).unlink(missing_ok=True)
    if process.index == 0:
        model.load(runs.read_tensors(run / runs.NETWORK))
        _train_ranker(model, held_out or list(filter(has_ranks, samples)), run, process.device)
        runs.write_tensors(run / runs.WEIGHTS, model.weights())


def _inherit(model: runs.TrainedModel, start: runs.TrainedModel) -> None:
    tuned = start.recipe.schedule.tunes_trunk and start.network.hub_files()
    if tuned and not model.recipe.schedule.tunes_trunk:
        raise ModelError(
            "The model of --init has a fine-tuned trunk: set schedule.finetune_steps to 1 or more."
        )
    if (
        start.recipe.trunk.kind != model.recipe.trunk.kind
        or start.recipe.heads.width != model.recipe.heads.width
    ):
        raise ModelError(f"The model of --init, {start.recipe.preset!r}, has another shape. Use its recipe.")
    weights, own = start.weights(), model.weights()
    for key in weights.keys() & own.keys():
        # A layer that gained inputs, as with DINOv2, starts as it was and learns what they add.
        old, new = weights[key], own[key]
        if old.ndim > 1 and old.shape[0] == new.shape[0] and old.shape[1] < new.shape[1]:
            weights[key] = torch.cat([old, torch.zeros_like(new[:, old.shape[1] :])], dim=1)
    model.load(weights)


def _claim(run: Path, model: runs.TrainedModel, process: Process) -> None:
    """A folder resumes only the run that began in it. Decoding and the rank network may change: that is refitted."""
    if (run / runs.RECIPE).exists():
        before = runs.read_recipe(run)
        free = model.recipe.model_dump(include={"ranker", "decoding", "precision"})
        free["ranker"]["held_out"] = before.ranker.held_out
        stale = before.decoding != model.recipe.decoding
        before = before.changed(free)
        if before != model.recipe or runs.read_info(run)["datasets"] != model.datasets:
            raise ModelError(f"{run} holds a run with another recipe or other data. Choose a new --out.")
        if stale:
            (run / runs.EXAMPLES).unlink(missing_ok=True)
    if process.count > 1:
        distributed.barrier()
    if process.index == 0:
        (run / runs.WEIGHTS).unlink(missing_ok=True)
        runs.write_description(run, model)


def _train_ranker(
    model: runs.TrainedModel, samples: Sequence[Sample], run: Path, device: torch.device
) -> None:
    """From scratch, also after `--init`: epochs would otherwise add up from run to run."""
    torch.manual_seed(model.recipe.schedule.seed)
    ranker = runs.new_ranker(model.recipe, model.network)
    if ranker is None or not samples:
        return
    if not (run / runs.EXAMPLES).exists():
        examples = collect_examples(model, samples, device)
        if not examples:
            raise ModelError(
                "The network finds no object to rank. Train longer, or set ranker.enabled=false."
            )
        runs.write_tensors(run / runs.EXAMPLES, examples)
    fit_ranker(ranker, runs.read_tensors(run / runs.EXAMPLES), model.recipe.ranker)
    model.ranker = ranker


@contextmanager
def _process(name: str, workers: int | None) -> Iterator[Process]:
    """Joins the other processes when torchrun has started several."""
    count, local = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("LOCAL_RANK", 0))
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    name = f"cuda:{local}" if name == "cuda" else name
    usable = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
    if name not in usable:
        raise DeviceError(f"PyTorch cannot use {name!r} here. It can use: {', '.join(usable)}.")
    device = torch.device(name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if workers is None:
        workers = min(torch.get_num_threads(), 8) if device.type == "cuda" else 0
    if count == 1:
        yield Process(device, workers=workers)
        return
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Process(device, distributed.get_rank(), count, workers)
    finally:
        distributed.destroy_process_group()
