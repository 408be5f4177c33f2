"""The default trunk: DETR's pyramid and its most confident queries, with DINOv2 beside it on request."""

from __future__ import annotations

import torch
from torch import Tensor

from salient_export.networks.boxes import most_confident
from salient_export.networks.detr import QUERIES, WIDTH, Detr
from salient_export.networks.dinov2 import Dinov2
from salient_export.networks.trunk import Detections, Proposals, Trunk, TrunkOutput, classify
from salient_export.recipe import TrunkRecipe
from salient_sdk.store import hub


class DetrTrunk(Trunk):
    """It has no detection loss, so `labels` are not used."""

    def __init__(self, recipe: TrunkRecipe) -> None:
        super().__init__()
        self.detr = Detr(recipe.decoder_layers)
        self.dinov2 = Dinov2() if recipe.dinov2 else None
        self.hub_files = {"detr": hub.DETR} | ({"dinov2": hub.DINOV2} if recipe.dinov2 else {})
        self.pretrained = list(self.hub_files)
        self.channels = (256, 512, 1024 + (Dinov2.channels if recipe.dinov2 else 0), 2048 + WIDTH)
        self.embedding_width = WIDTH

    def forward(self, image: Tensor, count: int, labels: Detections | None = None) -> TrunkOutput:
        levels, memory, queries = self.detr(image)
        levels[3] = torch.cat([levels[3], memory.to(levels[3].dtype)], dim=1)
        if self.dinov2 is not None:
            levels[2] = torch.cat([levels[2], self.dinov2(image).to(levels[2].dtype)], dim=1)

        # Half precision would move box edges by whole pixels.
        with torch.autocast(image.device.type, enabled=False):
            confidence, classes = classify(self.detr.class_labels_classifier(queries))
            confidence, (classes, queries) = most_confident(confidence, min(count, QUERIES), classes, queries)
            boxes = self.detr.boxes(queries).float()
        return TrunkOutput(levels, Proposals(boxes, confidence, classes, queries))
