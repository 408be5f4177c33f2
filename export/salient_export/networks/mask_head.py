"""Instance masks: a 28x28 mask for each region (Siris 2022, section 6.2.2), sharpened on the stride-4 grid."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.networks.layers import DetailFusion, centres, conv
from salient_export.networks.salient_instance_edge import SalientInstanceEdge, roi_predictor, roi_stack
from salient_export.recipe import HeadsRecipe

ROI_SIZE = 14
OUTSIDE = 30.0
"""How far logits are lowered outside their region."""


@dataclass
class Masks:
    """Logits: `coarse` and `edges` (B, M, 28, 28) inside each region, `fine` (B, M, H/4, W/4) over the image."""

    coarse: Tensor | None
    edges: Tensor | None
    fine: Tensor


def with_margin(boxes: Tensor) -> Tensor:
    """Widens (B, M, 4) by one cell of the region on each side, so that a tight box cuts nothing off."""
    margin = (boxes[..., 2:] - boxes[..., :2]).clamp(min=0.01) / (ROI_SIZE - 2)
    return boxes + torch.cat([-margin, margin], dim=2)


def paste(coarse: Tensor, regions: Tensor, rows: int, columns: int) -> Tensor:
    """Bilinear pasting of (B, M, S, S) into `regions` (B, M, 4) of a grid, as two matrix products."""
    size = coarse.shape[2]
    cells = torch.arange(size, device=coarse.device, dtype=torch.float32)

    def axis(count: int, start: Tensor, end: Tensor) -> tuple[Tensor, Tensor]:
        place = (centres(count, coarse.device) - start) / (end - start)
        weights = F.relu(1 - ((place * size - 0.5).clamp(0, size - 1)[..., None] - cells).abs())
        return weights.to(coarse.dtype), (((place - 0.5).abs() > 0.5) * OUTSIDE).to(coarse.dtype)

    down, above = axis(rows, regions[..., 1:2], regions[..., 3:4])
    across, beside = axis(columns, regions[..., 0:1], regions[..., 2:3])
    return down @ coarse @ across.transpose(2, 3) - above[..., None] - beside[:, :, None]


class MaskHead(nn.Module):
    """The trunk's embedding tells the head which of the objects in a region is meant."""

    def __init__(self, embedding_width: int, recipe: HeadsRecipe) -> None:
        super().__init__()
        width, fine = recipe.mask_width, recipe.fine_width
        self.modulation = nn.Linear(embedding_width, 2 * recipe.width)
        self.position = nn.Parameter(torch.zeros(recipe.width, ROI_SIZE, ROI_SIZE))
        self.narrow = conv(recipe.width, width, 1)
        self.convs = roi_stack(width)
        self.siem = SalientInstanceEdge(width) if recipe.siem else None
        self.predict = roi_predictor(width, width)
        self.detail = DetailFusion(recipe.width, fine)
        self.pixels = nn.Conv2d(fine, fine, 3, padding=1)
        self.kernel = nn.Sequential(
            nn.Linear(2 * recipe.width, 4 * fine), nn.ReLU(), nn.Linear(4 * fine, fine)
        )

    def forward(
        self, rois: Tensor, embeddings: Tensor, regions: Tensor, context: Tensor, detail: Tensor
    ) -> Masks:
        """Takes rois (B * M, width, 14, 14), embeddings (B, M, D), regions (B, M, 4), f_sc and P2."""
        shape = regions.shape[:2]
        scale, shift = self.modulation(embeddings).flatten(0, 1)[..., None, None].chunk(2, dim=1)
        narrowed = self.narrow(rois * (1 + scale) + (shift + self.position.to(shift.dtype)))
        features, edges = self.convs(narrowed), None
        if self.siem is not None:
            features, edges = self.siem(narrowed, features)
            edges = edges[:, 0].unflatten(0, shape)
        coarse = self.predict(features)

        # What lies inside the coarse mask and what lies around it make a filter that tells their pixels apart.
        inside = F.avg_pool2d(coarse.detach(), 2).sigmoid().flatten(2)
        weights = torch.cat([inside, 1 - inside], dim=1)
        means = (weights / (weights.sum(dim=2, keepdim=True) + 1)).to(rois.dtype) @ rois.flatten(2).transpose(
            1, 2
        )
        kernels = self.kernel(means.flatten(1)).unflatten(0, shape)
        pixels = self.pixels(self.detail(context, detail))
        rows, columns = pixels.shape[2:]
        correction = (kernels @ pixels.flatten(2)).unflatten(2, (rows, columns))
        coarse = coarse[:, 0].unflatten(0, shape)
        return Masks(coarse, edges, paste(coarse, regions, rows, columns) + correction)
