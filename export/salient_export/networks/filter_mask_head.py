"""Masks without RoIAlign: each proposal makes a filter for the stride-4 features (after Tian, Shen and Chen 2020)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from salient_export.networks.layers import centres, upsample
from salient_export.networks.mask_head import Masks
from salient_export.recipe import HeadsRecipe

SLOPE = 24.0
"""How fast logits fall outside the region, for each half of its side."""


class FilterMaskHead(nn.Module):
    """Its cost hardly depends on the number of proposals."""

    def __init__(self, embedding_width: int, recipe: HeadsRecipe) -> None:
        super().__init__()
        fine = recipe.fine_width
        self.coarse, self.fine = nn.Conv2d(recipe.width, fine, 1), nn.Conv2d(fine, fine, 3, padding=1)
        self.hidden = nn.Sequential(nn.Linear(embedding_width, embedding_width), nn.ReLU())
        self.kernel, self.shape = nn.Linear(embedding_width, 2 * fine), nn.Linear(embedding_width, 5)
        nn.init.normal_(self.kernel.weight, std=0.01)

    def forward(self, embeddings: Tensor, regions: Tensor, context: Tensor, fused: Tensor) -> Masks:
        """Takes embeddings (B, M, D), regions (B, M, 4), f_sc, and features (B, fine, H/4, W/4)."""
        pixels = torch.cat([upsample(self.coarse(context), 2), self.fine(fused)], dim=1)
        rows, columns = pixels.shape[2:]
        hidden = self.hidden(embeddings)
        logits = (self.kernel(hidden) @ pixels.flatten(2)).unflatten(2, (rows, columns))

        # A bowl over the region tells an object from its twin beside it.
        level, *terms = self.shape(hidden).float().split(1, dim=2)

        def profile(count: int, start: Tensor, end: Tensor, tilt: Tensor, curve: Tensor) -> Tensor:
            steps = centres(count, pixels.device)
            place = (2 * steps - start - end) / (end - start + 4 * steps[:1])
            inside = place.clamp(-1, 1)
            return (tilt - (2 + curve) * inside) * inside - (SLOPE * (place - inside).abs()).clamp(max=60)

        across = profile(columns, regions[..., 0:1], regions[..., 2:3], *terms[:2])
        down = profile(rows, regions[..., 1:2], regions[..., 3:4], *terms[2:]) + level + 1
        return Masks(
            None, None, logits + down[..., None].to(logits.dtype) + across[:, :, None].to(logits.dtype)
        )
