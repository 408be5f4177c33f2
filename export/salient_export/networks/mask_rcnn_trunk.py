"""The thesis's trunk: Mask R-CNN's pyramid, region proposals and box head (He et al. 2017), from torchvision."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.detection.faster_rcnn import TwoMLPHead
from torchvision.ops import box_iou

from salient_export.classes import LABELS
from salient_export.networks.boxes import clip, decode, encode, most_confident, suppress
from salient_export.networks.region_proposals import RegionProposals
from salient_export.networks.roi_align import multi_level_roi_align
from salient_export.networks.trunk import Detections, Proposals, Trunk, TrunkOutput, classify
from salient_export.recipe import TrunkRecipe

WIDTH, EMBEDDING, GRID = 256, 1024, 7
BACKGROUND = len(LABELS)
OFFSET_SCALE = (0.1, 0.1, 0.2, 0.2)


class MaskRcnnTrunk(Trunk):
    """Only its ResNet starts pretrained; the rest learns to detect along with the heads."""

    offset_scale: Tensor

    def __init__(self, recipe: TrunkRecipe) -> None:
        super().__init__()
        self.backbone = resnet_fpn_backbone(
            backbone_name=f"resnet{recipe.resnet}",
            weights=None,
            norm_layer=nn.BatchNorm2d,
            trainable_layers=5,
        )
        self.rpn = RegionProposals(WIDTH, max(recipe.candidates, recipe.proposals))
        self.box_head = TwoMLPHead(WIDTH * GRID * GRID, EMBEDDING)
        self.classifier, self.offsets = nn.Linear(EMBEDDING, BACKGROUND + 1), nn.Linear(EMBEDDING, 4)
        self.register_buffer("offset_scale", torch.tensor(OFFSET_SCALE))
        self.channels, self.embedding_width = (WIDTH,) * 4, EMBEDDING
        self.hub_files, self.pretrained = {}, ["backbone.body"]

    def forward(self, image: Tensor, count: int, labels: Detections | None = None) -> TrunkOutput:
        levels = list(self.backbone(image).values())
        height, width = image.shape[2:]
        ones = torch.ones(1, device=image.device)
        extent = torch.cat([ones * width, ones * height] * 2)
        truth = None if labels is None else labels.boxes * extent
        candidates, losses = self.rpn(levels, extent, truth)
        if truth is not None:
            # The box head sees good boxes from the first step. They never reach the other heads.
            candidates = torch.cat([candidates, truth], dim=1)

        rois = multi_level_roi_align(levels[1:4], candidates, GRID)
        embeddings = self.box_head(rois).unflatten(0, candidates.shape[:2])
        logits, offsets = self.classifier(embeddings).float(), self.offsets(embeddings).float()
        if labels is not None and truth is not None:
            losses |= self._losses(logits, offsets, candidates, truth, labels.classes)

        own = slice(self.rpn.count)
        boxes = clip(decode(candidates[:, own], offsets[:, own].detach() * self.offset_scale), extent)
        confidence, classes = classify(logits[:, own].detach())
        confidence, (boxes, classes, embeddings) = most_confident(
            suppress(confidence, boxes, 0.5), count, boxes, classes, embeddings
        )
        return TrunkOutput(levels[:4], Proposals(boxes / extent, confidence, classes, embeddings), losses)

    def _losses(
        self, logits: Tensor, offsets: Tensor, candidates: Tensor, truth: Tensor, classes: Tensor
    ) -> dict[str, Tensor]:
        """Fast R-CNN's. Weighing objects and background 1 to 3 stands in for sampling them so."""
        iou, index = torch.stack([*map(box_iou, candidates, truth)]).nan_to_num().max(dim=2)
        positive = iou >= 0.5
        negative = ~positive & positive.any(dim=1, keepdim=True) & (candidates[..., 2] > candidates[..., 0])
        wanted = torch.where(positive, classes.gather(1, index), BACKGROUND)
        entropy = F.cross_entropy(logits.transpose(1, 2), wanted, reduction="none")
        matched = truth.gather(1, index[..., None].expand(-1, -1, 4))
        moves = encode(candidates[positive], matched[positive]) / self.offset_scale
        objects, rest = positive.sum().clamp(min=1), negative.sum().clamp(min=1)
        return {
            "box_class": entropy[positive].sum() / objects / 4 + entropy[negative].sum() / rest * 3 / 4,
            "box": F.smooth_l1_loss(offsets[positive], moves, beta=1 / 9, reduction="sum") / objects / 4,
        }
