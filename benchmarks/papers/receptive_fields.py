"""He and Pugeault's Fig. 6: what the first 64 neurons of the encoder's top layer respond to, with no image.

    python benchmarks/papers/receptive_fields.py RUN

RUN is a run of the recipe segnet-regions. One active neuron is sent back through the transposed filters.
There are no pooling indices without an image, so each value is repeated instead.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.utils import save_image

from salient_export.training.run import load_run

NEURONS, CELLS = 64, 5


@torch.no_grad()
def receptive_field(layers: nn.Sequential, neuron: int) -> Tensor:
    """(3, 32 * CELLS, 32 * CELLS)."""
    top = [layer for layer in layers if isinstance(layer, nn.Conv2d)][-1]
    x = torch.zeros(1, top.out_channels, CELLS, CELLS)
    x[0, neuron, CELLS // 2, CELLS // 2] = 1
    for layer in reversed(layers):
        if isinstance(layer, nn.Conv2d):
            x = F.conv_transpose2d(x, layer.weight, padding=1)
        else:
            x = F.interpolate(x, scale_factor=2) if isinstance(layer, nn.MaxPool2d) else layer(x)
    return x[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parents[1] / "results" / "receptive_fields.jpg"
    )
    args = parser.parse_args()
    layers = load_run(args.run).network.get_submodule("encoder.features")
    fields = torch.stack([receptive_field(layers, neuron) for neuron in range(NEURONS)])
    save_image(F.avg_pool2d(fields, 2), args.out, normalize=True, scale_each=True, pad_value=1)


if __name__ == "__main__":
    main()
