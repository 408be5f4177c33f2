"""He and Pugeault's Fig. 5: segmentation against regression, each with unpooling and with deconvolution.

    python benchmarks/papers/convergence.py DATA/osie

To fit two cores, images are 96x64 and the four decoders share one frozen VGG-16. Their losses cannot be
compared, so each is scored by the NSS of its map on the val split.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor
from torch.nn import functional as F
from tqdm import trange

from salient_export.data import Sample, read_dataset
from salient_export.labels.density import density_map
from salient_export.labels.ranks import pixels_of
from salient_export.metrics.gaze import nss
from salient_export.networks.segnet import Decoder, SegNetRegions
from salient_export.recipe import load_recipe
from salient_export.training.batches import level_weights
from salient_export.training.map_losses import region_loss
from salient_export.training.precision import mixed_precision
from salient_sdk.images import load_image
from salient_sdk.preprocess import resize

SIZE, BATCH, LEVELS, POINTS = (96, 64), 8, 3, 6


def load(samples: list[Sample]) -> tuple[Tensor, list[np.ndarray]]:
    """The images, and their fixations in pixels of `SIZE`."""
    images = np.stack([resize(load_image(sample.image).pixels, SIZE) for sample in samples])
    return torch.from_numpy(images), [s.fixations.xy * SIZE / (s.width, s.height) for s in samples]


class Contestant:
    def __init__(self, segments: bool, deconvolution: bool, width: int, balance: Tensor) -> None:
        torch.manual_seed(0)
        self.segments, self.balance = segments, balance
        self.name = f"{'segmentation' if segments else 'regression'}, "
        self.name += "deconvolution" if deconvolution else "unpooling"
        self.decoder = Decoder(width, LEVELS if segments else 1, deconvolution)
        self.optimizer = torch.optim.SGD(self.decoder.parameters(), 0.01, momentum=0.9)
        self.losses: list[float] = []
        self.scores: list[float] = []

    def learn(self, output: Tensor, density: Tensor) -> None:
        loss = (
            region_loss(output, density, self.balance) if self.segments else F.mse_loss(output[:, 0], density)
        )
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.losses.append(loss.item())

    def score(self, output: Tensor, fixations: list[np.ndarray]) -> None:
        maps = output.argmax(dim=1).float() if self.segments else output[:, 0]
        pairs = zip(maps.numpy(), fixations, strict=True)
        self.scores.append(float(np.mean([nss(one, pixels_of(xy, *SIZE)) for one, xy in pairs])))


def draw(contestants: list[Contestant], path: Path) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    for one in contestants:
        steps = len(one.losses)
        left.plot(np.array(one.losses) / one.losses[0])
        right.plot(np.arange(1, len(one.scores) + 1) * (steps // POINTS), one.scores, "o-", label=one.name)
    left.set(xlabel="step", ylabel="training loss over the first step's", yscale="log")
    right.set(xlabel="step", ylabel="NSS on val")
    right.legend(fontsize=8)
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--set", action="append", default=[], help="a change to the recipe segnet-regions")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "results" / "convergence.png")
    args = parser.parse_args()

    recipe = load_recipe("segnet-regions", args.set)
    network = SegNetRegions(recipe).requires_grad_(False)
    network.start_from(recipe.trunk.weights)
    samples = read_dataset(args.data, "train")
    (images, fixations), (val_images, val_fixations) = load(samples), load(read_dataset(args.data, "val"))
    densities = torch.from_numpy(np.stack([density_map(xy, *SIZE) for xy in fixations]))
    balance = torch.from_numpy(level_weights(samples, LEVELS))
    contestants = [
        Contestant(a, b, recipe.heads.width, balance) for a in (True, False) for b in (False, True)
    ]

    def outputs(batch: Tensor, training: bool) -> list[Tensor]:
        with mixed_precision(recipe.schedule, batch.device), torch.set_grad_enabled(training):
            features = network.encoder(network.normalise(batch))
            return [one.decoder.train(training)(*features).float() for one in contestants]

    for step in trange(1, args.steps + 1):
        chosen = torch.randint(len(images), (BATCH,))
        for one, output in zip(contestants, outputs(images[chosen], True), strict=True):
            one.learn(output, densities[chosen])
        if step % (args.steps // POINTS) == 0:
            for one, output in zip(contestants, outputs(val_images, False), strict=True):
                one.score(output, val_fixations)
    text = f"| Decoder | NSS on val after {args.steps} steps |\n|---|---|\n"
    text += "".join(f"| {one.name} | {one.scores[-1]:.2f} |\n" for one in contestants)
    args.out.with_suffix(".md").write_text(text)
    print(text)
    draw(contestants, args.out)


if __name__ == "__main__":
    main()
