"""How much a shipped preset relies on each module of the thesis: its scores with that module switched off.

    python benchmarks/modules.py DATA/duts DATA/voc2007

The weights are not trained again, so a network that never had the module would lose less than this shows.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from measuring import arguments, markdown, write_report
from numpy.typing import NDArray
from torch import Tensor, nn

from salient_export.data import read_dataset
from salient_export.data.progress import track
from salient_export.evaluation.objects import Instances, SalientMask
from salient_export.evaluation.outputs import from_model
from salient_export.training.starting import SHIPPED, load_earlier
from salient_sdk import Model


def _remove(name: str) -> Callable[[nn.Module], None]:
    parent, _, child = name.rpartition(".")
    return lambda network: setattr(network.get_submodule(parent), child, None)


def _replace(output: Callable[[Tensor], Tensor], *names: str) -> Callable[[nn.Module], None]:
    def change(network: nn.Module) -> None:
        for name in names:
            network.get_submodule(name).register_forward_hook(lambda _, __, own: output(own))

    return change


CHANGES: dict[str, Callable[[nn.Module], None]] = {
    "Nothing": lambda network: None,
    "SIEM's edge branch": _remove("mask_head.siem"),
    "SSCR's gates, each set to its mean": _replace(torch.mean, "sscr.channel", "sscr.spatial"),
    "CIT's relations": _replace(
        torch.zeros_like, "instance_network.cit.to_objects", "instance_network.cit.to_context"
    ),
    "CSA, for the mean of both streams": _remove("csa"),
    "CSA and the pixel stream": _remove("pixel_stream"),
}


class SharedTrunk(nn.Module):
    """Keeps its answer to the last image, since every variant asks for it."""

    def __init__(self, trunk: nn.Module) -> None:
        super().__init__()
        self.trunk, self.image, self.seen = trunk, torch.empty(0), None

    def forward(self, image: Tensor, *rest: Any) -> Any:
        if not torch.equal(image, self.image):
            self.image, self.seen = image, self.trunk(image, *rest)
        return self.seen


class TorchEngine:
    def __init__(self, network: nn.Module) -> None:
        self.network = network

    @torch.no_grad()
    def run(self, inputs: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return {name: value.numpy() for name, value in self.network(torch.tensor(inputs["image"])).items()}


def variants(preset: str, threads: int) -> dict[str, Model]:
    network, shipped = load_earlier(Path(SHIPPED), preset).network.eval(), Model(preset, "cpu", threads)
    network.trunk = trunk = SharedTrunk(network.trunk)
    models = {}
    for name, change in CHANGES.items():
        own = copy.deepcopy(network, {id(trunk): trunk})
        change(own)
        models[name] = copy.copy(shipped)
        models[name]._network = TorchEngine(own)
    return models


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("masks", type=Path, help="a data set with salient masks")
    parser.add_argument("objects", type=Path, help="a data set with object masks")
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--every", type=int, default=2, help="score every so many images")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    methods = {name: from_model(model) for name, model in variants(args.preset, args.threads).items()}
    results: dict[str, dict[str, Any]] = defaultdict(dict)
    counts = []
    for folder, kind in ((args.masks, SalientMask), (args.objects, Instances)):
        samples = read_dataset(folder, "val")[:: args.every]
        scorers = {name: kind() for name in methods}
        rows = [{k: scorers[k].score(one, run(one)) for k, run in methods.items()} for one in track(samples)]
        for name, scorer in scorers.items():
            results[name] |= scorer.summary([row[name] for row in rows])
        counts.append(f"{len(samples)} val images of `{folder.name}`")
    text = f"`{args.preset}` in FP32, on {' and '.join(counts)}.\n\n" + markdown(
        ["Switched off", "S-measure", "MAE", "Mean best mask IoU"],
        (
            [name, *(f"{own[key]:.3f}" for key in ("s", "mae", "mean_best_iou"))]
            for name, own in results.items()
        ),
    )
    write_report(args.out / "modules", args.threads, {"modules": results}, text)


if __name__ == "__main__":
    main()
