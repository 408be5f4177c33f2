"""The Salient Instance Network (Siris 2022, section 7.3.4)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.networks.contextual_instance_transformer import ContextualInstanceTransformer
from salient_export.networks.mask_head import ROI_SIZE
from salient_export.networks.trunk import Proposals
from salient_export.recipe import HeadsRecipe


class SalientInstanceNetwork(nn.Module):
    """Says of each proposal whether it is salient, and whether it is an object at all."""

    def __init__(self, embedding_width: int, recipe: HeadsRecipe) -> None:
        super().__init__()
        width = recipe.object_width
        self.pool = nn.AvgPool2d(ROI_SIZE // recipe.object_grid)
        pooled = recipe.width * recipe.object_grid**2 * (recipe.masks == "regions")
        self.embed = nn.Linear(pooled + embedding_width + 5, width)
        self.cit = ContextualInstanceTransformer(width, recipe.width) if recipe.cit else None
        self.classify = nn.Sequential(
            nn.Linear(2 * width if recipe.cit else width, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 2),
        )

    def forward(self, rois: Tensor | None, proposals: Proposals, context: Tensor) -> tuple[Tensor, Tensor]:
        """rois (B * M, C, 14, 14) and the scene context at stride 16 -> salience and presence logits (B, M)."""
        parts = [proposals.embeddings, proposals.boxes * 4 - 2, proposals.confidence[..., None] * 4 - 2]
        if rois is not None:
            parts.insert(0, self.pool(rois).flatten(1).unflatten(0, proposals.boxes.shape[:2]))
        objects = F.relu(self.embed(torch.cat([part.to(parts[0].dtype) for part in parts], dim=2)))
        logits = self.classify(objects if self.cit is None else self.cit(objects, context))
        return logits[..., 0], logits[..., 1]
