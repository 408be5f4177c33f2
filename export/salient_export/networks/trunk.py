"""What the heads need from a trunk."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from salient_sdk.store.hub import HubFile


@dataclass
class Proposals:
    """M proposals for each of B images.

    Attributes:
        boxes: float32 (B, M, 4), x0, y0, x1, y1 in 0..1.
        confidence: (B, M), that a proposal is an object.
        classes: (B, M) COCO category ids, 0 where no class stands out.
        embeddings: (B, M, D), what is known of each proposal.
    """

    boxes: Tensor
    confidence: Tensor
    classes: Tensor
    embeddings: Tensor

    def __add__(self, other: Proposals) -> Proposals:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Proposals(*(torch.cat([own, more.to(own.dtype)], dim=1) for own, more in pairs))


@dataclass
class TrunkOutput:
    """What a trunk sees in B images.

    Attributes:
        levels: (B, C, H/s, W/s) for strides 4, 8, 16 and 32.
        proposals: None from a trunk that is no detector.
        losses: Those of a trunk that learns to detect, when it was given labels.
    """

    levels: list[Tensor]
    proposals: Proposals | None = None
    losses: dict[str, Tensor] = field(default_factory=dict)


@dataclass
class Detections:
    """Labelled boxes (B, G, 4) in 0..1 and their COCO ids (B, G), padded with empty boxes."""

    boxes: Tensor
    classes: Tensor


class Trunk(nn.Module):
    """Base class. `forward(image, count, labels=None)` takes normalised (B, 3, H, W) and gives `count` proposals.

    Attributes:
        channels: Of each level.
        embedding_width: D.
        hub_files: The published weights of each pretrained child module, by its name.
        pretrained: The names of the modules that stay frozen during warm-up.
    """

    channels: tuple[int, int, int, int]
    embedding_width: int
    hub_files: dict[str, HubFile]
    pretrained: list[str]

    def fixed_statistics(self) -> list[str]:
        """The names of the modules whose batch norm keeps its statistics in training."""
        return self.pretrained

    def fixed_weights(self) -> list[str]:
        """The names of the modules that do not learn even when the trunk does."""
        return []


def classify(logits: Tensor) -> tuple[Tensor, Tensor]:
    """Class logits (B, N, classes + 1), the last for no object -> confidence and class, both (B, N)."""
    probabilities = logits.softmax(dim=2)[..., :-1]
    confidence, (belief, best) = probabilities.sum(dim=2), probabilities.max(dim=2)
    # A detector spreads its belief over several classes when the object is in none of them.
    return confidence, best * (belief > confidence / 2)
