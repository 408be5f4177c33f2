"""Contextual Saliency Aggregation, CSA (Siris 2022, section 8.2.3)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from salient_export.networks.layers import DetailFusion, conv, stack
from salient_export.networks.scene_context_refinement import ChannelRefinement


class ContextualSaliencyAggregation(nn.Module):
    """Merges the instance and the pixel stream, keeping what one misses and dropping what one invents."""

    def __init__(self, width: int, fine_width: int) -> None:
        super().__init__()
        self.detail = DetailFusion(width, fine_width)
        self.instance, self.pixel = stack(fine_width, 2), stack(fine_width, 2)
        self.predict_instance, self.predict_pixel = nn.Conv2d(fine_width, 1, 1), nn.Conv2d(fine_width, 1, 1)
        self.fuse = conv(fine_width + 2, fine_width)
        self.channel = ChannelRefinement(fine_width)
        # Four logits for each cell double the resolution at no cost.
        self.predict = nn.Sequential(nn.Conv2d(fine_width, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(
        self, context: Tensor, detail: Tensor, instance_map: Tensor, pixel_map: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """f_sc, P2 and two probability maps (B, 1, H/4, W/4) -> logits (B, 1, H/2, W/2) and both intermediate ones."""
        features = self.detail(context, detail)
        by_instance, by_pixel = self.instance(features * instance_map), self.pixel(features * pixel_map)
        steps = [self.predict_instance(by_instance), self.predict_pixel(by_pixel)]
        fused = self.fuse(torch.cat([by_instance + by_pixel, *(step.sigmoid() for step in steps)], dim=1))
        return self.predict(fused * (1 + self.channel(fused))), steps
