"""Losses of the mask head, SIEM and the salient instance network."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from salient_export.networks.boxes import overlaps
from salient_export.networks.dense_proposals import Dense
from salient_export.networks.layers import centres
from salient_export.networks.mask_head import OUTSIDE
from salient_export.networks.network import Outputs
from salient_export.training.batches import Batch
from salient_export.training.targets import IGNORE, TAUGHT
from salient_sdk.coco import COCO_IDS


@dataclass
class Twins:
    """For each proposal (B, M), the teacher's that it overlaps most."""

    teacher: Outputs
    iou: Tensor
    index: Tensor

    @property
    def weight(self) -> Tensor:
        return TAUGHT * (self.iou > 0.7)

    def of(self, values: Tensor) -> Tensor:
        """Picks from a value for each of the teacher's proposals."""
        return values.gather(1, self.index)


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
    weight, twins = matched.float(), None
    if teacher is not None:
        twins = Twins(teacher, *overlaps(out.proposals.boxes, teacher.proposals.boxes)[0].max(dim=2))
        weight = torch.where(matched, weight, twins.weight * twins.of(teacher.confidence))
    # Masks are large, so only those that have something to learn are touched.
    chosen = image, _ = weight.nonzero(as_tuple=True)
    owners = batch["owners"]
    wanted = _halved(owners[image] == (index[chosen] + 1).to(owners.dtype)[:, None, None])
    known = 1 - _halved(owners == IGNORE)[image]
    if twins is not None:
        taught = twins.teacher.masks.fine[image, twins.index[chosen]].float().sigmoid()
        wanted = torch.where(matched[chosen][:, None, None], wanted, taught)

    fine = out.masks.fine[chosen].float()
    region = known * (fine.detach() > -OUTSIDE * 0.6)
    pixelwise = (bce(fine, wanted) * region).sum(dim=(1, 2)) / (region.sum(dim=(1, 2)) + 1)
    losses = {
        "mask": weighted_mean(
            pixelwise + overlap_loss(fine.sigmoid() * known, wanted * known), weight[chosen]
        ),
        "salience": _salience_loss(out, batch, teacher, matched, index),
    }
    if out.masks.coarse is None:
        losses["mask"] = 2 * losses["mask"]
    else:
        coarse = out.masks.coarse[chosen]
        cropped, cropped_known = _crop(
            torch.stack([wanted, known], dim=1), out.regions[chosen], coarse.shape[2]
        )
        losses["coarse_mask"] = weighted_mean(
            (bce(coarse, cropped) * cropped_known).mean(dim=(1, 2)), weight[chosen]
        )
        if out.masks.edges is not None:
            losses["boundary"] = 0.5 * weighted_mean(
                boundary_loss(out.masks.edges[chosen], cropped), weight[chosen]
            )
    if out.dense is None:
        shows = (~batch["is_empty"])[:, None].expand_as(out.presence)
        return losses | {"presence": 0.5 * bce(out.presence, shows).mean()}
    iou = torch.zeros_like(weight).index_put(chosen, _iou((fine.detach() > 0) * known, wanted)) * matched
    return losses | {
        "presence": _objectness_loss(out, out.dense, batch, twins, iou),
        "names": _name_loss(out, batch, twins, matched, index, iou),
    }


def _halved(masks: Tensor) -> Tensor:
    """bool (N, h, w) -> the share of each 2x2 block."""
    rows = masks[:, ::2].to(torch.uint8) + masks[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def _iou(first: Tensor, second: Tensor) -> Tensor:
    both = (first * second).sum(dim=(1, 2))
    return both / ((first + second).sum(dim=(1, 2)) - both + 1e-3)


def _objectness_loss(out: Outputs, dense: Dense, batch: Batch, twins: Twins | None, iou: Tensor) -> Tensor:
    """A proposal is an object as far as its mask fits one. Drawn ones do not count: no photo comes with them."""
    middles = ((out.proposals.boxes[..., :2] + out.proposals.boxes[..., 2:]) - 1)[:, None]
    in_doubt = F.grid_sample((batch["cell_owners"] == IGNORE).float()[:, None], middles, align_corners=False)
    wanted = ((iou - 0.3) / 0.4).clamp(0, 1)
    weight = torch.maximum(batch["complete"][:, None] * (1 - in_doubt[:, 0, 0]), (iou > 0.3).float())
    if twins is not None:
        taught = (weight < 1) & (twins.weight > 0)
        wanted = torch.where(taught, twins.of(twins.teacher.confidence).float(), wanted)
        weight = torch.where(taught, twins.weight, weight)
    own = slice(weight.shape[1] - dense.drawn)
    return weighted_mean(bce(out.presence, wanted)[:, own], weight[:, own])


def _name_loss(
    out: Outputs, batch: Batch, twins: Twins | None, matched: Tensor, index: Tensor, iou: Tensor
) -> Tensor:
    assert out.names is not None
    wanted = batch["classes"].gather(1, index)
    named = matched & batch["named"].gather(1, index)
    # Most objects are people.
    weight = named * (0.2 + iou) * torch.where(wanted == COCO_IDS["person"], 0.5, 1.0)
    if twins is not None:
        names = twins.teacher.names
        wanted = torch.where(
            named, wanted, twins.of(twins.teacher.proposals.classes if names is None else names.argmax(dim=2))
        )
        weight = torch.where(named, weight, twins.weight * twins.of(twins.teacher.confidence))
    return 0.6 * weighted_mean(
        F.cross_entropy(out.names.float().transpose(1, 2), wanted, reduction="none"), weight
    )


def boundary_loss(logits: Tensor, masks: Tensor) -> Tensor:
    """Dice and cross-entropy against the mask's Laplacian (Cheng et al. 2020): two (N, S, S) -> (N,)."""
    solid = (masks > 0.5).float()
    neighbours = F.avg_pool2d(solid[:, None], 3, stride=1, padding=1, count_include_pad=False)[:, 0]
    edges = ((solid - neighbours).abs() > 0.01).float()
    iou = 1 - overlap_loss(logits.float().sigmoid(), edges)
    return 1 - 2 * iou / (1 + iou) + bce(logits, edges).mean(dim=(1, 2))


def _match(out: Outputs, batch: Batch) -> tuple[Tensor, Tensor]:
    ious, inside = overlaps(out.proposals.boxes, batch["boxes"])
    iou, index = ious.max(dim=2)
    # A part of a salient mask counts as one object only if the detector sees no second one in it.
    crowded = ((inside > 0.7) & (out.proposals.confidence[..., None] > 0.7)).sum(dim=1) > 1
    whole = (iou > 0.75) & ~crowded.gather(1, index)
    matched = torch.where(batch["from_mask"][:, None], whole, iou > 0.5)
    if out.dense is None:
        return matched, index
    # A dense proposal stands for the object that its cell lies on, however poor its box still is.
    owner, heat = (batch[key].flatten(1).gather(1, out.dense.cells) for key in ("cell_owners", "heat"))
    owner = F.pad(owner.long() * (heat > 0.03), (index.shape[1] - owner.shape[1], 0))
    by_cell = (owner > 0) & (owner != IGNORE) & ~(matched & (iou > 0.6))
    return matched | by_cell, torch.where(by_cell, owner - 1, index)


def _crop(maps: Tensor, regions: Tensor, size: int) -> tuple[Tensor, ...]:
    """Each channel of (N, C, h, w), sampled on a grid of that size in each of the regions (N, 4)."""
    start, end = regions[:, None].chunk(2, dim=2)
    x, y = (2 * (start + centres(size, maps.device)[:, None] * (end - start)) - 1).unbind(dim=2)
    grid = torch.stack(torch.broadcast_tensors(x[:, None], y[:, :, None]), dim=3)
    return F.grid_sample(maps, grid, padding_mode="border", align_corners=False).unbind(dim=1)


def _salience_loss(
    out: Outputs, batch: Batch, teacher: Outputs | None, matched: Tensor, index: Tensor
) -> Tensor:
    """An object is salient if its label says so, or else if most of its mask lies in the salient mask."""
    salient, weight = salient_target(batch, teacher)
    masks = out.masks.fine.detach()[..., ::2, ::2].float().sigmoid()
    share = (masks * salient[..., 1::4, 1::4]).sum(dim=(2, 3)) / (masks.sum(dim=(2, 3)) + 0.25)
    label = batch["object_salient"].gather(1, index)
    labelled = matched & (label >= 0)
    wanted = torch.where(labelled, label.float(), ((share - 0.4) / 0.4).clamp(0, 1))
    return 0.5 * weighted_mean(bce(out.salience, wanted), torch.where(labelled, 1.0, weight[:, None]))


def salient_target(batch: Batch, teacher: Outputs | None) -> tuple[Tensor, Tensor]:
    """The salient mask (B, 1, H/2, W/2) in 0..1, and the weight (B,) of each image's."""
    wanted, weight = batch["salient"][:, None] / 255, batch["salient_weight"]
    if teacher is None or teacher.saliency is None:
        return wanted, weight
    taught, known = teacher.saliency.float().sigmoid(), weight > 0
    return torch.where(known[:, None, None, None], wanted, taught), torch.where(known, weight, TAUGHT)
