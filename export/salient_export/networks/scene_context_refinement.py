"""Semantic Scene Context Refinement, SSCR (Siris 2022, section 7.3.2)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from salient_export.networks.context_decoder import LevelAlignment
from salient_export.networks.layers import conv


class ChannelRefinement(nn.Module):
    """The gate of eq. 7.2: (B, C, h, w) -> (B, C, 1, 1) in 0..1."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(width // 4, 4)
        self.mlp = nn.Sequential(nn.Conv2d(width, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, width, 1))

    def forward(self, x: Tensor) -> Tensor:
        return (
            self.mlp(x.mean(dim=(2, 3), keepdim=True)) + self.mlp(x.amax(dim=(2, 3), keepdim=True))
        ).sigmoid()


class SpatialRefinement(nn.Module):
    """The gate of eq. 7.3: (B, C, h, w) -> (B, 1, h, w) in 0..1.

    The last ReLU of each branch is left out, since it would keep the gate above one half.
    """

    def __init__(self, width: int, k: int = 7) -> None:
        super().__init__()
        hidden = max(width // 4, 4)
        self.first, self.second = (
            nn.Sequential(
                nn.Conv2d(width, hidden, (a, b), padding=(a // 2, b // 2)),
                nn.ReLU(),
                nn.Conv2d(hidden, 1, (b, a), padding=(b // 2, a // 2)),
            )
            for a, b in ((1, k), (k, 1))
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.first(x) + self.second(x)).sigmoid()


class SemanticSceneContextRefinement(nn.Module):
    """Keeps the part of the context that bears on saliency (eq. 7.4)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.align = LevelAlignment(width)
        self.fuse = conv(4 * width, width, 1)
        self.channel, self.spatial = ChannelRefinement(width), SpatialRefinement(width)
        self.out = conv(width, width)

    def forward(self, levels: list[Tensor], context: Tensor) -> Tensor:
        """P3, P4, P5 and f^C (B, width, H/8, W/8) -> the scene context f_sc, of the same shape."""
        fused = self.fuse(torch.cat([*self.align(levels), context], dim=1))
        return self.out((fused * self.channel(fused)) * (fused * self.spatial(fused)) + context)
