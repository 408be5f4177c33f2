"""Losses of the dense head: heat and boxes, for objects and for faces."""

from __future__ import annotations

import torch
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from salient_export.networks.dense_proposals import Dense, Field, rows_at
from salient_export.training.batches import Batch
from salient_export.training.instance_losses import bce
from salient_export.training.targets import IGNORE, TAUGHT


def dense_losses(dense: Dense, batch: Batch, teacher: Dense | None) -> dict[str, Tensor]:
    """An image without labels of a kind learns that field from the teacher."""
    heat, box = field_losses(
        dense.objects, batch["heat"], batch["cell_owners"], batch["boxes"], batch["complete"]
    )
    losses = {"heat": 2 * heat, "dense_box": 1.5 * box}
    if teacher is not None:
        losses["heat"] = losses["heat"] + _imitation(
            dense.objects, teacher.objects, batch["complete"] < 1, batch
        )
    if dense.faces is not None:
        known = batch["has_faces"]
        heat, box = field_losses(
            dense.faces, batch["face_heat"], batch["face_owners"], batch["faces"], known.float()
        )
        losses["faces"] = 0.5 * (heat + box)
        if teacher is not None and teacher.faces is not None:
            losses["faces"] = losses["faces"] + _imitation(dense.faces, teacher.faces, ~known, None)
    return losses


def field_losses(
    field: Field, heat: Tensor, owners: Tensor, boxes: Tensor, background: Tensor
) -> tuple[Tensor, Tensor]:
    """Quality focal loss (Li et al. 2020) and GIoU. A large object weighs little more than a small one.

    Args:
        heat, owners: (B, h, w), as `dense_targets` gives them.
        boxes: (B, G, 4), by the owners' numbers.
        background: (B,), the weight of the cells that nothing owns.
    """
    heat, owners, logits = heat.flatten(1), owners.flatten(1).long(), field.heat.flatten(1)
    inside = (owners > 0) & (owners != IGNORE)
    mass = heat.new_zeros(len(heat), 256).scatter_add_(1, owners, heat).gather(1, owners).clamp(min=1)
    weight = torch.where(inside, (6 / mass).sqrt(), background[:, None] * (owners == 0))
    focal = bce(logits, heat) * (logits.sigmoid() - heat).square()
    heat_loss = (focal * weight).sum() / (heat * weight).sum().clamp(min=2 * len(heat))

    near = inside & (heat > 0.1)
    wanted = rows_at(boxes, (owners - 1) * inside)[near]
    share = (heat / mass**0.75)[near]
    return heat_loss, (generalized_box_iou_loss(field.boxes[near], wanted) * share).sum() / share.sum().clamp(
        min=1
    )


def _imitation(field: Field, teacher: Field, images: Tensor, batch: Batch | None) -> Tensor:
    """With a `batch`, the cells of its labelled objects are left to their labels."""
    weight = images[:, None].expand(-1, field.boxes.shape[1])
    if batch is not None:
        weight = weight & (batch["cell_owners"].flatten(1) == 0)
    wanted, logits = teacher.heat.flatten(1).sigmoid(), field.heat.flatten(1)
    focal = bce(logits, wanted) * (logits.sigmoid() - wanted).square()
    boxes = generalized_box_iou_loss(field.boxes, teacher.boxes) * wanted.square()
    return TAUGHT * ((focal + boxes) * weight).sum() / (wanted * weight).sum().clamp(min=1)
