"""The region proposal network (Ren et al. 2015), with a fixed number of proposals."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead

from salient_export.networks.boxes import clip, decode, encode, most_confident, suppress

SIZES, RATIOS = (32, 64, 128, 256, 512), (0.5, 1.0, 2.0)
BEFORE_SUPPRESSION = 1000


class RegionProposals(nn.Module):
    """torchvision's head, anchor shapes and loss. The selection is ours, since theirs varies in shape."""

    shapes: Tensor

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.count = count
        anchors = AnchorGenerator(tuple((size,) for size in SIZES), (RATIOS,) * len(SIZES))
        self.register_buffer("shapes", torch.stack(anchors.cell_anchors))
        self.network = RegionProposalNetwork(
            anchors,
            RPNHead(width, len(RATIOS)),
            fg_iou_thresh=0.7,
            bg_iou_thresh=0.3,
            batch_size_per_image=256,
            positive_fraction=0.5,
            pre_nms_top_n={},
            post_nms_top_n={},
            nms_thresh=0.7,
        )

    def forward(
        self, levels: list[Tensor], extent: Tensor, truth: Tensor | None
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """P2 to P6, the image's (W, H, W, H) and labelled boxes (B, G, 4) -> (B, count, 4) in pixels, and losses."""
        scores, offsets = (
            torch.cat([level.permute(0, 2, 3, 1).flatten(1) for level in part], dim=1).float()
            for part in self.network.head(levels)
        )
        offsets = offsets.unflatten(1, (-1, 4))
        anchors = torch.cat([self._anchors(index, level) for index, level in enumerate(levels)])
        best, (starts, moves) = most_confident(
            scores.detach(), BEFORE_SUPPRESSION, anchors.expand_as(offsets), offsets.detach()
        )
        boxes = clip(decode(starts, moves), extent)
        _, (boxes,) = most_confident(
            suppress(best.sigmoid(), boxes, self.network.nms_thresh), self.count, boxes
        )
        return boxes, {} if truth is None else self._losses(scores, offsets, anchors, truth)

    def _anchors(self, index: int, level: Tensor) -> Tensor:
        rows, columns = level.shape[2:]
        y, x = (
            torch.arange(n, device=level.device, dtype=torch.float32) * (4 << index) for n in (rows, columns)
        )
        x, y = x[None].expand(rows, -1), y[:, None].expand(-1, columns)
        return (torch.stack([x, y, x, y], dim=2)[:, :, None] + self.shapes[index]).flatten(0, 2)

    def _losses(self, scores: Tensor, offsets: Tensor, anchors: Tensor, truth: Tensor) -> dict[str, Tensor]:
        real = (truth[..., 2:] - truth[..., :2] >= 1).all(dim=2)
        labelled = real.any(dim=1)
        if not labelled.any():
            return dict.fromkeys(("rpn_class", "rpn_box"), scores.sum() * 0)
        targets = [
            {"boxes": boxes[kept]} for boxes, kept in zip(truth[labelled], real[labelled], strict=True)
        ]
        classes, matched = self.network.assign_targets_to_anchors([anchors] * len(targets), targets)
        moves = [encode(anchors, boxes) for boxes in matched]
        entropy, error = self.network.compute_loss(
            scores[labelled], offsets[labelled].flatten(0, 1), classes, moves
        )
        return {"rpn_class": entropy, "rpn_box": error}
