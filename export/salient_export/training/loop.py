"""The optimisation of the network: warm-up with the trunk frozen, then optional fine-tuning."""

from __future__ import annotations

import json
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from tqdm import tqdm

from salient_export.data import Sample
from salient_export.networks.base import BaseNetwork
from salient_export.recipe import Schedule
from salient_export.training.batches import Batches
from salient_export.training.frozen_trunk import folded
from salient_export.training.muon import Muon
from salient_export.training.objective import Objective
from salient_export.training.precision import mixed_precision
from salient_export.training.run import CHECKPOINT, TrainedModel, read_tensors, write_tensors
from salient_sdk.errors import ModelError

LOG, LOG_STEPS = "log.jsonl", 50


@dataclass(frozen=True)
class Process:
    """Where this process trains: its device, its number among `count` of them, and its loading workers."""

    device: torch.device
    index: int = 0
    count: int = 1
    workers: int = 0


def learning_rates(schedule: Schedule, step: int) -> tuple[float, float]:
    """For the heads and for the trunk. Each phase ramps up, then falls linearly to 0."""
    tuning = step >= schedule.steps
    done, length = (step - schedule.steps, schedule.finetune_steps) if tuning else (step, schedule.steps)
    factor = min((done + 1) / (0.03 * length), 1) * (1 - done / length)
    if tuning:
        return factor * schedule.finetune_learning_rate, factor * schedule.trunk_learning_rate
    return factor * schedule.learning_rate, factor * schedule.learning_rate * schedule.trunk_share


def fit_network(
    model: TrainedModel, teacher: BaseNetwork | None, samples: Sequence[Sample], run: Path, process: Process
) -> None:
    """Trains `model.network` in place, from the run's checkpoint if it has one."""
    schedule = model.recipe.schedule
    objective = Objective(model.network, teacher, samples, model.recipe)
    objective.to(process.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    model.network.train()
    optimizer = _optimizer(model.network, schedule)
    first = _resume(run, model, optimizer)
    # Only now: a checkpoint knows its moments by the order of the weights, and folding removes some.
    with (
        nullcontext() if schedule.tunes_trunk else folded(model.network),
        folded(teacher) if teacher else nullcontext(),
    ):
        _take_steps(
            model, objective, optimizer, Batches(samples, model.recipe, process.index), first, run, process
        )


def _take_steps(
    model: TrainedModel,
    objective: Objective,
    optimizer: torch.optim.Optimizer,
    batches: Batches,
    first: int,
    run: Path,
    process: Process,
) -> None:
    schedule = model.recipe.schedule
    last = schedule.steps + schedule.finetune_steps
    loader = DataLoader(
        batches,
        batch_size=None,
        sampler=range(first, last),
        num_workers=process.workers,
        worker_init_fn=_single_threaded,
        pin_memory=process.device.type == "cuda",
    )
    progress = tqdm(
        loader, model.recipe.preset, last, initial=first, disable=process.index > 0, mininterval=1
    )
    saved, recent = time.monotonic(), []
    for step, batch in enumerate(progress, first):
        if step in (first, schedule.steps):
            model.network.let_trunk_learn(learning_rates(schedule, step)[1] > 0)
            wrapped = _distributed(objective, process)
        torch.manual_seed(hash((schedule.seed, process.index, step)))
        heads_rate, trunk_rate = learning_rates(schedule, step)
        for group in optimizer.param_groups:
            group["lr"] = trunk_rate if group["trunk"] else heads_rate

        losses = wrapped({name: value.to(process.device, non_blocking=True) for name, value in batch.items()})
        values = torch.stack(list(losses.values()))
        optimizer.zero_grad()
        values.sum().backward()
        nn.utils.clip_grad_norm_(model.network.parameters(), schedule.clip_norm)
        with mixed_precision(schedule, process.device):  # For Muon's matrix products.
            optimizer.step()

        recent.append(values.detach())
        due = time.monotonic() - saved >= schedule.checkpoint_seconds or step + 1 == last
        if due or len(recent) == LOG_STEPS:
            means, recent = dict(zip(losses, torch.stack(recent).mean(dim=0).tolist(), strict=True)), []
            if not math.isfinite(sum(means.values())):
                raise ModelError(f"The loss is not finite at step {step}. Lower schedule.learning_rate.")
            progress.set_postfix(loss=f"{sum(means.values()):.3f}", refresh=False)
            if process.index == 0:
                with (run / LOG).open("a", encoding="utf-8") as log:
                    print(
                        json.dumps({"step": step + 1} | {k: round(v, 4) for k, v in means.items()}), file=log
                    )
        if due and process.index == 0:
            _checkpoint(run, model, optimizer, step + 1)
            saved = time.monotonic()


def _single_threaded(_: int) -> None:
    cv2.setNumThreads(0)


def _distributed(objective: Objective, process: Process) -> nn.Module:
    """Made anew for each phase, since it fixes the set of weights that learn."""
    if process.count == 1:
        return objective
    return DistributedDataParallel(objective, find_unused_parameters=True, broadcast_buffers=False)


def _optimizer(network: BaseNetwork, schedule: Schedule) -> torch.optim.Optimizer:
    pretrained = tuple(f"{name}." for name in network.pretrained())
    groups: dict[tuple[bool, bool, bool], list[Tensor]] = defaultdict(list)
    for name, weight in network.named_parameters():
        trunk, decays = name.startswith(pretrained), weight.ndim > 1
        fresh = not trunk or schedule.trunk_share > 0
        hidden = decays and fresh and name.endswith(".weight") and min(weight.shape[:2]) >= 8
        groups[trunk, decays, hidden].append(weight)
    settings = [
        {
            "params": weights,
            "trunk": trunk,
            "weight_decay": schedule.weight_decay * decays,
            "orthogonal": hidden,
        }
        for (trunk, decays, hidden), weights in groups.items()
    ]
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(settings, momentum=0.9)
    return (Muon if schedule.optimizer == "muon" else torch.optim.AdamW)(settings, betas=(0.9, 0.99))


def _checkpoint(run: Path, model: TrainedModel, optimizer: torch.optim.Optimizer, step: int) -> None:
    states = optimizer.state_dict()["state"]
    moments = {f"optimizer.{i}.{name}": value for i, state in states.items() for name, value in state.items()}
    write_tensors(run / CHECKPOINT, model.weights() | moments | {"step": torch.tensor(step)})


def _resume(run: Path, model: TrainedModel, optimizer: torch.optim.Optimizer) -> int:
    if not (run / CHECKPOINT).exists():
        return 0
    tensors = read_tensors(run / CHECKPOINT)
    model.load(tensors)
    states: dict[int, dict[str, Tensor]] = {}
    for key in (key for key in tensors if key.startswith("optimizer.")):
        _, index, name = key.split(".")
        states.setdefault(int(index), {})[name] = tensors[key]
    optimizer.load_state_dict(optimizer.state_dict() | {"state": states})
    return int(tensors["step"])
