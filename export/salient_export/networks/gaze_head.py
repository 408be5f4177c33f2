"""Where people look: continuous attention, and salient regions (He and Pugeault, section III)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from salient_export.networks.layers import centres, conv, upsample
from salient_export.recipe import HeadsRecipe

WIDTH = 32


@dataclass
class Gaze:
    """Logits on one grid.

    Attributes:
        attention: (B, 2, h, w); a softmax over the grid gives the density of all fixations, and of early ones.
        regions: (B, K, h, w) of the K levels.
        restriction: (B, 1, h, w) of the two-level head.
    """

    attention: Tensor
    regions: Tensor
    restriction: Tensor


class GazeHead(nn.Module):
    """Works at stride 8."""

    def __init__(self, recipe: HeadsRecipe) -> None:
        super().__init__()
        self.dropout = nn.Dropout2d(recipe.dropout)
        self.wide = nn.Sequential(conv(recipe.width, WIDTH), conv(WIDTH, WIDTH, dilation=2))
        self.near = conv(recipe.width, WIDTH, 1)
        self.mix = conv(WIDTH, WIDTH)
        self.attention = nn.Conv2d(WIDTH, 2, 3, padding=1, padding_mode="replicate")
        self.centre_bias = nn.Parameter(torch.ones(2, 2, 1, 1))
        self.levels = nn.Sequential(
            conv(2, 16), conv(16, 16, dilation=2), nn.Conv2d(16, recipe.levels + 1, 1)
        )

    def forward(self, context: Tensor, pooled: Tensor) -> Gaze:
        """The scene context at stride 8 and at stride 16."""
        features = self.mix(self.near(self.dropout(context)) + upsample(self.wide(self.dropout(pooled)), 2))
        down, across = (
            (2 * centres(n, features.device) - 1).square().to(context.dtype) for n in features.shape[2:]
        )
        attention = (
            self.attention(features) - self.centre_bias[0] * down[:, None] - self.centre_bias[1] * across
        )
        # Levels are shares of the map's peak (eq. 1), so the region heads read the map on that scale. They see
        # nothing else: given the features, they would learn the few images with gaze by heart.
        density = attention[:, :1].detach()
        relative = (density - density.amax(dim=(2, 3), keepdim=True)).exp()
        levels = self.levels(torch.cat([relative, relative.sqrt()], dim=1))
        return Gaze(attention, levels[:, :-1], levels[:, -1:])
