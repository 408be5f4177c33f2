"""The Salient Instance Edge Module, SIEM (Siris 2022, section 6.2.2)."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from salient_export.networks.layers import conv


def roi_stack(width: int) -> nn.Sequential:
    """The four convolutions of either branch. Dilation lets each cell see the whole 14x14 region."""
    return nn.Sequential(*(conv(width, width, dilation=dilation) for dilation in (1, 2, 3, 1)))


def roi_predictor(inputs: int, width: int) -> nn.Sequential:
    """(N, inputs, 14, 14) -> logits (N, 1, 28, 28).

    A 2x2 transposed convolution and a 1x1 prediction, written as 1x1 convolutions and a pixel shuffle,
    which every engine runs in INT8.
    """
    return nn.Sequential(conv(inputs, 2 * width, 1), nn.Conv2d(2 * width, 4, 1), nn.PixelShuffle(2))


class SalientInstanceEdge(nn.Module):
    """An edge branch beside the mask branch; each refines the other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = roi_stack(width)
        self.predict = roi_predictor(2 * width, width)

    def forward(self, rois: Tensor, mask_features: Tensor) -> tuple[Tensor, Tensor]:
        """Two (N, width, 14, 14) -> the mask features after M-Fuse, and edge logits (N, 1, 28, 28)."""
        edge_features = self.convs(rois)
        edges = self.predict(torch.cat([edge_features - mask_features, edge_features], dim=1))
        return mask_features + edge_features, edges
