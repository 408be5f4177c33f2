"""The saliency rank network: scores (Siris 2022, section 6.2.3) or rank classes (section 5.3.5)."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.networks.selective_attention import SelectiveAttention
from salient_export.networks.spatial_mask import SpatialMask
from salient_export.recipe import RankerRecipe
from salient_sdk.decoding.descriptors import CUES


def classification_scores(logits: Tensor) -> Tensor:
    """Eq. 5.9, scaled to 0..1: (..., ranks + 1) logits, the last for no rank -> (...)."""
    ranks = logits.shape[-1] - 1
    probabilities = logits.softmax(dim=-1)
    probability, rank = probabilities.max(dim=-1)
    weight = (ranks - rank) / ranks
    # The rule gives 0 to every unranked object; their chance of having a rank keeps them in order.
    return torch.maximum((probability + weight) * weight / 2, 1e-3 * (1 - probabilities[..., -1]))


class RankNetwork(nn.Module):
    """Ranks the objects that the runtime keeps; `salient_sdk.decoding.descriptors` describes the inputs."""

    def __init__(self, recipe: RankerRecipe, embedding_width: int, scene_width: int) -> None:
        super().__init__()
        width = recipe.width
        self.widths = (embedding_width + scene_width, scene_width)
        self.prior_cues = [CUES.index(name) for name in recipe.prior]
        self.classifies = recipe.objective == "classification"
        outputs = recipe.ranks + 1 if self.classifies else 1
        self.dropout = nn.Dropout(recipe.dropout)
        self.embed = nn.Linear(embedding_width + scene_width, width)
        self.sam = SelectiveAttention(width, scene_width) if recipe.sam else None
        self.smm = SpatialMask(recipe.spatial_widths) if recipe.smm else None
        self.layers = nn.Sequential(
            nn.Linear(width + recipe.smm * recipe.spatial_widths[2] + len(CUES), width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, outputs),
        )
        self.slope = nn.Parameter(torch.linspace(1, -1, outputs))
        self.offset = nn.Parameter(torch.zeros(outputs))

    def prior(self, cues: Tensor) -> Tensor:
        """The logits before any correction."""
        return cues[..., self.prior_cues].mean(dim=-1, keepdim=True) * self.slope + self.offset

    def logits(self, objects: Tensor, cues: Tensor, boxes: Tensor, scene: Tensor, padding: Tensor) -> Tensor:
        """Batched inputs and bool (B, N), true for empty slots -> (B, N, 1), or (B, N, ranks + 1)."""
        features = F.relu(self.embed(self.dropout(objects)))
        if self.sam is not None:
            features = self.sam(features, self.dropout(scene), padding)
        parts = [self.dropout(features), cues] + ([] if self.smm is None else [self.smm(boxes)])
        return self.prior(cues) + self.layers(torch.cat(parts, dim=2))

    def scores(self, logits: Tensor) -> Tensor:
        """(B, N, outputs) -> (B, N) in 0..1."""
        return classification_scores(logits) if self.classifies else logits[..., 0].sigmoid()

    def forward(self, objects: Tensor, cues: Tensor, boxes: Tensor, scene: Tensor) -> Tensor:
        """One image: objects (N, D + C), cues (N, len(CUES)), boxes (N, 4), scene (C,) -> `scores` (N,)."""
        padding = torch.zeros_like(boxes[None, :, 0], dtype=torch.bool)
        return self.scores(self.logits(objects[None], cues[None], boxes[None], scene[None], padding))[0]

    def example_inputs(self, count: int = 3) -> dict[str, Tensor]:
        """Random inputs of `forward` by name, for tracing and for checking an exported graph."""
        corners = torch.rand(count, 2, 2).sort(dim=1).values.flatten(1)
        objects, scene = torch.randn(count, self.widths[0]), torch.randn(self.widths[1])
        return {"objects": objects, "cues": torch.randn(count, len(CUES)), "boxes": corners, "scene": scene}
