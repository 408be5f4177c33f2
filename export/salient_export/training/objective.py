"""A network together with all its losses."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.data import Sample
from salient_export.networks.base import BaseNetwork
from salient_export.networks.network import Network
from salient_export.networks.trunk import Detections
from salient_export.recipe import Recipe
from salient_export.training.batches import Batch, level_weights
from salient_export.training.dense_losses import dense_losses
from salient_export.training.instance_losses import instance_losses
from salient_export.training.map_losses import attention_loss, context_loss, region_loss, saliency_losses
from salient_export.training.precision import mixed_precision


class Objective(nn.Module):
    """`forward` gives the losses of a batch by name. A teacher stands in for the labels that an image lacks."""

    balance: Tensor
    binary_balance: Tensor

    def __init__(
        self, network: BaseNetwork, teacher: BaseNetwork | None, samples: Sequence[Sample], recipe: Recipe
    ) -> None:
        super().__init__()
        self.network, self.teacher = network, teacher
        self.schedule = recipe.schedule
        if teacher is not None:
            teacher.requires_grad_(False).eval()
        self.register_buffer("balance", torch.from_numpy(level_weights(samples, recipe.heads.levels)))
        self.register_buffer("binary_balance", torch.from_numpy(level_weights(samples, 2)))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        image = batch["image"]
        precision = mixed_precision(self.schedule, image.device)
        if not isinstance(self.network, Network):
            with precision:
                maps = self.network(image)
            return self._region_losses(maps["regions"], maps["restriction"], batch)

        with precision:
            out = self.network.predict(
                image, Detections(batch["boxes"], batch["classes"]), batch.get("drawn")
            )
            taught = self.teacher.predict(image) if isinstance(self.teacher, Network) else None
        losses = out.trunk_losses | instance_losses(out, batch, taught)
        if out.dense is not None:
            losses |= dense_losses(out.dense, batch, taught.dense if taught else None)
        if out.saliency is not None:
            losses |= saliency_losses(out.saliency, out.side_outputs, batch, taught)
        if out.gaze is not None:
            losses["attention"] = attention_loss(out.gaze, batch, taught.gaze if taught else None)
            losses |= self._region_losses(out.gaze.regions, out.gaze.restriction, batch)
        for name, logits in out.context.items():
            wanted = batch[name]
            if taught is not None and name in taught.context:
                wanted = torch.where(wanted < logits.shape[1], wanted, taught.context[name].argmax(dim=1))
            losses[name] = 0.3 * context_loss(logits, wanted)
        return losses

    def _region_losses(self, regions: Tensor, restriction: Tensor, batch: Batch) -> dict[str, Tensor]:
        density = F.interpolate(batch["density"][:, :1], regions.shape[2:], mode="bilinear")[:, 0]
        two_levels = torch.cat([torch.zeros_like(restriction), restriction], dim=1)
        return {
            "regions": region_loss(regions, density, self.balance),
            "restriction": region_loss(two_levels, density, self.binary_balance),
        }
