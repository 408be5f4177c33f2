"""Looks at each proposal again through its mask, and names it."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.classes import LABELS
from salient_export.networks.trunk import Proposals

TRUST = 5.0
"""The head start of a class that the trunk gave, in logits."""
WIDTH = 256


class ObjectSummary(nn.Module):
    """A peak is one cell. The features under the whole mask know better what it is, and whether it is anything."""

    unused: Tensor

    def __init__(self, embedding_width: int, channels: tuple[int, ...]) -> None:
        super().__init__()
        inputs = embedding_width + channels[2] + channels[3] + 2
        self.mix = nn.Sequential(nn.Linear(inputs, WIDTH), nn.LayerNorm(WIDTH), nn.ReLU())
        self.embed, self.names = nn.Linear(WIDTH, embedding_width), nn.Linear(WIDTH, len(LABELS))
        self.register_buffer("unused", torch.tensor([0.0] + [0.0 if name else -30.0 for name in LABELS[1:]]))

    def forward(self, proposals: Proposals, masks: Tensor, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Mask logits (B, M, H/4, W/4) and the trunk's levels -> embeddings (B, M, D), and logits by COCO id."""
        inside = masks.detach().sigmoid()
        at16 = F.avg_pool2d(inside, 4)
        area = at16.mean(dim=(2, 3))[..., None] + 1e-4
        crispness = (inside * inside).mean(dim=(2, 3))[..., None] / area
        parts = [proposals.embeddings, area.log() / 2 + 2, 8 * crispness - 5]
        # Stride 16 comes last, so that the channels of DINOv2 extend a layer that was trained without them.
        for weights, level in ((F.avg_pool2d(at16, 2), levels[3]), (at16, levels[2])):
            weights = weights.flatten(2)
            weights = weights / (weights.sum(dim=2, keepdim=True) + 1e-3)
            parts.append(weights.to(level.dtype) @ level.flatten(2).transpose(1, 2))
        hidden = self.mix(torch.cat([part.to(parts[-1].dtype) for part in parts], dim=2))
        ids = torch.arange(len(LABELS), device=masks.device)
        given = (proposals.classes[..., None] == ids) & (ids > 0)
        return self.embed(hidden), self.names(hidden) + self.unused + TRUST * given.to(self.unused.dtype)
