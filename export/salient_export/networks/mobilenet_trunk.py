"""The trunk of `fast`: MobileNetV3-Large (Howard et al. 2019), with attention over its coarsest grid."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from salient_export.networks.detr import attend
from salient_export.networks.layers import conv, coordinates
from salient_export.networks.mobilenet import CHANNELS, Depthwise, MobileNetV3
from salient_export.networks.trunk import Detections, Trunk, TrunkOutput
from salient_export.recipe import TrunkRecipe

WIDTH, HEADS, LAYERS = 128, 4, 2


class SceneAttention(nn.Module):
    """A pre-norm transformer layer over (B, N, WIDTH). What stands out depends on the whole scene."""

    def __init__(self) -> None:
        super().__init__()
        self.inputs = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.output = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.inputs(x).chunk(3, dim=2)
        x = x + self.output(attend(query, key, value, HEADS))
        return x + self.mlp(x)


class MobileNetTrunk(Trunk):
    """It proposes nothing: the dense proposal head does. Its first stages keep their ImageNet weights."""

    def __init__(self, recipe: TrunkRecipe) -> None:
        super().__init__()
        self.backbone = MobileNetV3()
        self.narrow, self.place = (
            conv(CHANNELS, WIDTH, 1),
            nn.Sequential(conv(2, 32, 1), nn.Conv2d(32, WIDTH, 1)),
        )
        self.attention = nn.Sequential(*(SceneAttention() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        self.frozen_stages = recipe.frozen_stages
        self.channels, self.embedding_width = (24, 40, 112, 2 * WIDTH), WIDTH
        self.hub_files, self.pretrained = {}, ["backbone"]

    def fixed_statistics(self) -> list[str]:
        stages = [f"backbone.blocks.{index}" for index in range(self.frozen_stages)]
        return stages and ["backbone.conv_stem", "backbone.bn1", *stages]

    def fixed_weights(self) -> list[str]:
        """oneDNN has no fast gradient for 5x5 depthwise filters: they would take a third of a CPU's step."""
        slow = [
            k
            for k, layer in self.named_modules()
            if isinstance(layer, Depthwise) and layer.kernel_size[0] > 3 and layer.weight.is_cpu
        ]
        return self.fixed_statistics() + slow

    def forward(self, image: Tensor, count: int, labels: Detections | None = None) -> TrunkOutput:
        stages = self.backbone(image)
        x = self.narrow(stages[-1])
        tokens = (x + self.place(coordinates(x))).flatten(2).transpose(1, 2)
        attended = self.attention(tokens).transpose(1, 2).unflatten(2, x.shape[2:])
        return TrunkOutput([stages[1], stages[2], stages[4], torch.cat([x, attended.to(x.dtype)], dim=1)])
