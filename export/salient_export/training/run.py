"""A run's folder. It holds JSON and safetensors, and never a pickle."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from salient_export.networks.base import BaseNetwork
from salient_export.networks.network import Network
from salient_export.networks.rank_network import RankNetwork
from salient_export.networks.registry import new_network
from salient_export.recipe import Recipe
from salient_sdk.errors import ModelError
from salient_sdk.files import atomic_write

VERSION = 2
RECIPE, INFO, WEIGHTS = "recipe.json", "info.json", "weights.safetensors"
CHECKPOINT, NETWORK, EXAMPLES = "checkpoint.safetensors", "network.safetensors", "rank-examples.safetensors"


@dataclass
class TrainedModel:
    """`datasets` names all that it learnt from, through a teacher too; `data` is where the last run read."""

    recipe: Recipe
    network: BaseNetwork
    ranker: RankNetwork | None
    datasets: list[str]
    data: Path | None = None

    def weights(self) -> dict[str, Tensor]:
        """Keys "network.*" and "ranker.*", without the hub's tensors unless they were fine-tuned."""
        frozen = () if self.recipe.schedule.tunes_trunk else self.network.hub_files()
        skipped = tuple(f"network.{name}." for name in frozen)
        return {
            key: value for key, value in self._modules().state_dict().items() if not key.startswith(skipped)
        }

    def load(self, weights: dict[str, Tensor]) -> list[str]:
        """Takes the weights that fit, and names those of its own that were not among them."""
        own = self._modules().state_dict()
        fitting = {
            key: value for key, value in weights.items() if key in own and own[key].shape == value.shape
        }
        self._modules().load_state_dict(fitting, strict=False)
        return [
            key for key in self.weights() if key not in fitting and not key.endswith("num_batches_tracked")
        ]

    def _modules(self) -> nn.Module:
        return nn.ModuleDict({"network": self.network} | ({"ranker": self.ranker} if self.ranker else {}))


def new_model(recipe: Recipe, datasets: list[str], data: Path | None = None) -> TrainedModel:
    """Untrained, but for the modules that come from pinned files."""
    network = new_network(recipe)
    network.load_hub_files()
    return TrainedModel(recipe, network, new_ranker(recipe, network), datasets, data)


def new_ranker(recipe: Recipe, network: BaseNetwork) -> RankNetwork | None:
    """An untrained rank network, if the recipe has one."""
    if not (recipe.ranker.enabled and isinstance(network, Network)):
        return None
    return RankNetwork(recipe.ranker, network.trunk.embedding_width, recipe.heads.width)


def write_description(run: Path, model: TrainedModel) -> None:
    """Writes recipe.json and info.json."""
    info = {"version": VERSION, "datasets": model.datasets, "data": model.data and str(model.data)}
    for name, content in ((INFO, info), (RECIPE, model.recipe.model_dump())):
        with atomic_write(run / name) as path:
            path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def read_info(run: Path) -> dict[str, Any]:
    """The run's `datasets` and `data`."""
    info = _read_json(run / INFO)
    if info["version"] > VERSION:
        raise ModelError(
            f"{run} is a run of format {info['version']}, and this version reads up to {VERSION}."
        )
    return info


def read_recipe(run: Path) -> Recipe:
    """The recipe as it was trained."""
    read_info(run)
    return Recipe().changed(_read_json(run / RECIPE))


def load_run(run: Path) -> TrainedModel:
    """A finished run, on the CPU and in evaluation mode."""
    info = read_info(run)
    if not (run / WEIGHTS).is_file():
        raise ModelError(f"{run} has not finished. Repeat its `salient-export train` command to resume it.")
    model = new_model(read_recipe(run), info["datasets"], info["data"] and Path(info["data"]))
    if missing := model.load(read_tensors(run / WEIGHTS)):
        raise ModelError(f"{run / WEIGHTS} does not fit its recipe: it lacks {missing[0]}.")
    model._modules().eval()
    return model


def write_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    """A kill leaves the earlier file."""
    with atomic_write(path) as temporary:
        # `save_file` would make a file that only its owner can read, whatever the umask.
        temporary.write_bytes(
            save({key: value.detach().cpu().contiguous() for key, value in tensors.items()})
        )


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Reads a safetensors file onto the CPU."""
    try:
        return load_file(path)
    except SafetensorError as error:
        raise ModelError(f"{path} is damaged: {error}") from error


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(
            f"{path.parent} is not a training run: cannot read {path.name} ({error})."
        ) from error
