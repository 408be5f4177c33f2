"""Losses of the heads that give maps: the salient mask, attention, regions and context."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from salient_export.networks.gaze_head import Gaze
from salient_export.networks.network import Outputs
from salient_export.training.batches import Batch
from salient_export.training.instance_losses import bce, overlap_loss, salient_target, weighted_mean
from salient_export.training.targets import IGNORE, TAUGHT


def saliency_losses(
    saliency: Tensor, sides: list[Tensor], batch: Batch, teacher: Outputs | None
) -> dict[str, Tensor]:
    """Cross-entropy (Siris 2022, section 8.2.3), heavier near the outline, plus IoU so that small objects count."""
    wanted, weight = salient_target(batch, teacher)

    def loss(logits: Tensor, target: Tensor) -> Tensor:
        around = F.interpolate(F.avg_pool2d(target, 8), target.shape[2:], mode="bilinear")
        near_outline = 1 + 4 * (around - target).abs()
        pixelwise = (bce(logits, target) * near_outline).sum(dim=(2, 3)) / near_outline.sum(dim=(2, 3))
        return weighted_mean((pixelwise + overlap_loss(logits.float().sigmoid(), target))[:, 0], weight)

    losses = {"saliency": 2 * loss(saliency, wanted)}
    if sides:
        losses["saliency_streams"] = loss(sides[0], F.avg_pool2d(wanted, 2))
        for side in sides[1:]:
            losses["saliency_streams"] = losses["saliency_streams"] + 0.3 * loss(
                side, F.avg_pool2d(wanted, 2)
            )
    return losses


def attention_loss(gaze: Gaze, batch: Batch, teacher: Gaze | None) -> Tensor:
    """KL divergence from the density of fixations, and correlation with it, which is what NSS rewards."""
    wanted = batch["density"][:, [2, 1]].flatten(2)
    known = wanted.amax(dim=2) > 0
    wanted, weight = F.normalize(wanted, p=1, dim=2), known * batch["gaze_weight"][:, None]
    if teacher is not None:
        wanted = torch.where(known[..., None], wanted, teacher.attention.float().flatten(2).softmax(dim=2))
        weight = torch.where(known, weight, TAUGHT)
    log_density = gaze.attention.float().flatten(2).log_softmax(dim=2)
    divergence = (torch.xlogy(wanted, wanted) - wanted * log_density).sum(dim=2)
    cells = wanted.shape[2]
    correlation = F.cosine_similarity(log_density.exp() * cells - 1, wanted * cells - 1, dim=2)
    values = 0.7 * divergence + 1 - correlation
    return weighted_mean(values[:, 0], weight[:, 0]) + 0.3 * weighted_mean(values[:, 1], weight[:, 1])


def region_loss(regions: Tensor, density: Tensor, balance: Tensor) -> Tensor:
    """Balanced cross-entropy (He and Pugeault, eq. 2) of logits (B, K, h, w) against the quantised density."""
    levels = (density * len(balance)).long().clamp(max=len(balance) - 1)
    weight = balance[levels] * (density.amax(dim=(1, 2), keepdim=True) > 0)
    return weighted_mean(F.cross_entropy(regions.float(), levels, reduction="none"), weight)


def context_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """Cross-entropy of a things or stuff head (Siris 2022, eq. 7.7)."""
    known = wanted < min(logits.shape[1], IGNORE)
    return weighted_mean(F.cross_entropy(logits.float(), wanted.long() * known, reduction="none"), known)
