"""Losses of the mask head, SIEM and the salient instance network."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from salient_export.networks.boxes import overlaps
from salient_export.networks.layers import centres
from salient_export.networks.mask_head import OUTSIDE
from salient_export.networks.network import Outputs
from salient_export.training.batches import Batch
from salient_export.training.targets import IGNORE

TAUGHT = 0.4
"""The weight of a teacher's answer, where that of a label is 1."""


def weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    """0 when every weight is 0."""
    return (values * weights).sum() / weights.sum().clamp(min=1)


def bce(logits: Tensor, wanted: Tensor) -> Tensor:
    """Binary cross-entropy of each element."""
    return F.binary_cross_entropy_with_logits(logits.float(), wanted.float(), reduction="none")


def overlap_loss(probability: Tensor, wanted: Tensor) -> Tensor:
    """1 - IoU over the last two axes, in a form that is 0 for a soft target met exactly."""
    both = (probability * wanted).sum(dim=(-2, -1))
    return 1 - (both + 1) / ((probability.square() + wanted.square()).sum(dim=(-2, -1)) - both + 1)


def instance_losses(out: Outputs, batch: Batch, teacher: Outputs | None) -> dict[str, Tensor]:
    """Each proposal learns from the labelled object that it overlaps most, else from the teacher."""
    matched, index = _match(out, batch)
    owners = batch["owners"][:, None]
    wanted = F.avg_pool2d((owners == index[..., None, None] + 1).float(), 2)
    known = 1 - F.avg_pool2d((owners == IGNORE).float(), 2)
    weight = matched.float()
    if teacher is not None:
        iou, twin = overlaps(out.proposals.boxes, teacher.proposals.boxes)[0].max(dim=2)
        taught = (
            teacher.masks.fine[torch.arange(len(twin), device=twin.device)[:, None], twin].float().sigmoid()
        )
        wanted = torch.where(matched[..., None, None], wanted, taught)
        weight = torch.where(matched, weight, TAUGHT * (iou > 0.7) * out.proposals.confidence.detach())

    fine = out.masks.fine.float()
    region = known * (fine.detach() > -OUTSIDE * 0.6)
    pixelwise = (bce(fine, wanted) * region).sum(dim=(2, 3)) / (region.sum(dim=(2, 3)) + 1)
    cropped, cropped_known = _crop(torch.stack([wanted, known.expand_as(wanted)], dim=2), out).unbind(dim=2)
    losses = {
        "mask": weighted_mean(pixelwise + overlap_loss(fine.sigmoid() * known, wanted * known), weight),
        "coarse_mask": weighted_mean(
            (bce(out.masks.coarse, cropped) * cropped_known).mean(dim=(2, 3)), weight
        ),
        "salience": _salience_loss(out, batch, teacher, matched, index),
        "presence": 0.5 * bce(out.presence, (~batch["is_empty"])[:, None].expand_as(out.presence)).mean(),
    }
    if out.masks.edges is not None:
        losses["boundary"] = 0.5 * weighted_mean(boundary_loss(out.masks.edges, cropped), weight)
    return losses


def boundary_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Dice and cross-entropy against the mask's Laplacian (Cheng et al. 2020): two (B, M, S, S) -> (B, M)."""
    solid = (masks > 0.5).float()
    neighbours = F.avg_pool2d(solid, 3, stride=1, padding=1, count_include_pad=False)
    edges = ((solid - neighbours).abs() > 0.01).float()
    iou = 1 - overlap_loss(logits.float().sigmoid(), edges)
    return 1 - 2 * iou / (1 + iou) + bce(logits, edges).mean(dim=(2, 3))


def _match(out: Outputs, batch: Batch) -> tuple[Tensor, Tensor]:
    ious, inside = overlaps(out.proposals.boxes, batch["boxes"])
    iou, index = ious.max(dim=2)
    # A part of a salient mask counts as one object only if the detector sees no second one in it.
    crowded = ((inside > 0.7) & (out.proposals.confidence[..., None] > 0.7)).sum(dim=1) > 1
    whole = (iou > 0.75) & ~crowded.gather(1, index)
    return torch.where(batch["from_mask"][:, None], whole, iou > 0.5), index


def _crop(maps: Tensor, out: Outputs) -> Tensor:
    """(B, M, C, h, w) sampled on the grid of the coarse masks."""
    size = out.masks.coarse.shape[2]
    start, end = out.regions.flatten(0, 1)[:, None].chunk(2, dim=2)
    x, y = (2 * (start + centres(size, maps.device)[:, None] * (end - start)) - 1).unbind(dim=2)
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), dim=3)
    cropped = F.grid_sample(maps.flatten(0, 1), grid, padding_mode="border", align_corners=False)
    return cropped.unflatten(0, maps.shape[:2])


def _salience_loss(
    out: Outputs, batch: Batch, teacher: Outputs | None, matched: Tensor, index: Tensor
) -> Tensor:
    """An object is salient if its label says so, or else if most of its mask lies in the salient mask."""
    salient, weight = salient_target(batch, teacher)
    masks = out.masks.fine.detach().float().sigmoid()
    share = (masks * F.avg_pool2d(salient, 2)).sum(dim=(2, 3)) / (masks.sum(dim=(2, 3)) + 1)
    label = batch["object_salient"].gather(1, index)
    labelled = matched & (label >= 0)
    wanted = torch.where(labelled, label.float(), ((share - 0.4) / 0.4).clamp(0, 1))
    return 0.5 * weighted_mean(bce(out.salience, wanted), torch.where(labelled, 1.0, weight[:, None]))


def salient_target(batch: Batch, teacher: Outputs | None) -> tuple[Tensor, Tensor]:
    """The salient mask (B, 1, H/2, W/2) in 0..1, and the weight (B,) of each image's."""
    wanted, known = batch["salient"][:, None] / 255, batch["has_salient"]
    if teacher is None or teacher.saliency is None:
        return wanted, known.float()
    taught = teacher.saliency.float().sigmoid()
    return torch.where(known[:, None, None, None], wanted, taught), torch.where(known, 1.0, TAUGHT)
