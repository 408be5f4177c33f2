"""The default trunk: DETR's pyramid and its most confident queries, with DINOv2 beside it on request."""

from __future__ import annotations

import torch
from torch import Tensor

from salient_export.networks.detr import WIDTH, Detr
from salient_export.networks.dinov2 import Dinov2
from salient_export.networks.trunk import Detections, Trunk, TrunkOutput
from salient_export.recipe import TrunkRecipe
from salient_sdk.store import hub


class DetrTrunk(Trunk):
    """It has no detection loss, so `labels` are not used."""

    def __init__(self, recipe: TrunkRecipe) -> None:
        super().__init__()
        self.proposals = recipe.proposals
        self.detr = Detr(recipe.decoder_layers)
        self.dinov2 = Dinov2() if recipe.dinov2 else None
        self.hub_files = {"detr": hub.DETR} | ({"dinov2": hub.DINOV2} if recipe.dinov2 else {})
        self.channels = (256, 512, 1024 + (Dinov2.channels if recipe.dinov2 else 0), 2048 + WIDTH)
        self.embedding_width = WIDTH

    def forward(self, image: Tensor, labels: Detections | None = None) -> TrunkOutput:
        levels, memory, queries = self.detr(image)
        levels[3] = torch.cat([levels[3], memory.to(levels[3].dtype)], dim=1)
        if self.dinov2 is not None:
            levels[2] = torch.cat([levels[2], self.dinov2(image).to(levels[2].dtype)], dim=1)

        # Half precision would move box edges by whole pixels.
        with torch.autocast(image.device.type, enabled=False):
            classes = self.detr.class_labels_classifier(queries).softmax(dim=2)[..., :-1]
            confidence, chosen = classes.sum(dim=2).topk(min(self.proposals, queries.shape[1]), dim=1)
            queries = queries.gather(1, chosen[..., None].expand(-1, -1, WIDTH))
            boxes = self.detr.boxes(queries).float()
        # A detector spreads its belief over several classes when the object is in none of them.
        belief, best = (values.gather(1, chosen) for values in classes.max(dim=2))
        return TrunkOutput(levels, boxes, confidence, best * (belief > confidence / 2), queries)
