"""The Contextual Instance Transformer, CIT (Siris 2022, section 7.3.3)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from salient_export.networks.detr import attend


class Relation(nn.Module):
    """Single-head attention (eq. 7.5) and the fully connected layer after it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, objects: Tensor, others: Tensor) -> Tensor:
        return self.out(attend(self.query(objects), self.key(others), self.value(others), heads=1))


class ContextualInstanceTransformer(nn.Module):
    """Object-to-object and object-to-context relations (eq. 7.6)."""

    def __init__(self, width: int, context_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(context_width, width)
        self.to_objects, self.to_context = Relation(width), Relation(width)

    def forward(self, objects: Tensor, context: Tensor) -> Tensor:
        """(B, M, width) and the scene context (B, C, h, w) -> (B, M, 2 * width)."""
        places = self.project(context.flatten(2).transpose(1, 2))
        among = objects + self.to_objects(objects, objects)
        within = places.mean(dim=1, keepdim=True) + self.to_context(objects, places)
        return torch.cat([among, within], dim=2)
