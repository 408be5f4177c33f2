"""He and Pugeault's network for salient regions: VGG-16 and its mirror image (section III-B)."""

from __future__ import annotations

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.networks.base import BaseNetwork
from salient_export.networks.layers import Normalise, conv
from salient_export.recipe import Recipe

STAGES = ((1, 2), (2, 2), (4, 3), (8, 3), (8, 3))
"""For each stage of VGG-16, its width as a multiple of the first one's, and its convolutions."""


class Encoder(nn.Module):
    """VGG-16's convolutions, under torchvision's names."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        inputs = 3
        for factor, depth in STAGES:
            for _ in range(depth):
                layer = nn.Conv2d(inputs, factor * width, 3, padding=1)
                nn.init.kaiming_normal_(layer.weight)
                layers += [layer, nn.ReLU()]
                inputs = factor * width
            layers.append(nn.MaxPool2d(2))
        self.features = nn.Sequential(*layers)

    def forward(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """(B, 3, H, W) -> (B, 8 * width, H/32, W/32), and what each pooling layer was given."""
        unpooled = []
        for layer in self.features:
            if isinstance(layer, nn.MaxPool2d):
                unpooled.append(x)
            x = layer(x)
        return x, unpooled


def unpool(x: Tensor, before: Tensor) -> Tensor:
    """Puts each value of (B, C, h, w) where its 2x2 block of `before` was largest. TensorRT has no MaxUnpool."""
    switches = F.pixel_unshuffle(before, 2).unflatten(1, (-1, 4)).argmax(dim=2, keepdim=True)
    places = torch.arange(4, device=x.device)[:, None, None]
    return F.pixel_shuffle((x[:, :, None] * (switches == places).to(x.dtype)).flatten(1, 2), 2)


class Decoder(nn.Module):
    """Doubles the grid five times, by unpooling as in SegNet or by deconvolution as in FCN."""

    def __init__(self, width: int, outputs: int, deconvolution: bool) -> None:
        super().__init__()
        widths = [width] + [factor * width for factor, _ in STAGES]
        self.stages = nn.ModuleList()
        for index, (_, depth) in reversed(list(enumerate(STAGES))):
            wide, narrow = widths[index + 1], widths[index]
            stage: OrderedDict[str, nn.Module] = OrderedDict()
            if deconvolution:
                stage["up"] = nn.ConvTranspose2d(wide, wide, 2, stride=2)
            stage["convs"] = nn.Sequential(*(conv(wide, wide) for _ in range(depth - 1)), conv(wide, narrow))
            self.stages.append(nn.Sequential(stage))
        self.deconvolution = deconvolution
        self.predict = nn.Conv2d(width, outputs, 1)

    def forward(self, x: Tensor, unpooled: list[Tensor]) -> Tensor:
        """What `Encoder` gives -> (B, outputs, H, W)."""
        for stage, before in zip(self.stages, reversed(unpooled), strict=True):
            x = stage(x if self.deconvolution else unpool(x, before))
        return self.predict(x)


class SegNetRegions(BaseNetwork):
    """Gives the logits `regions` (B, K, H, W) and `restriction` (B, 1, H, W), from one decoder."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        heads = recipe.heads
        self.normalise = Normalise()
        self.encoder = Encoder(heads.width)
        self.decoder = Decoder(heads.width, heads.levels + 1, heads.upsampling == "deconvolution")

    def pretrained(self) -> list[str]:
        return ["encoder"]

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        logits = self.decoder(*self.encoder(self.normalise(image)))
        return {"regions": logits[:, :-1], "restriction": logits[:, -1:]}
