"""Multi-level RoIAlign: torchvision's operator in PyTorch, one custom node in ONNX."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torchvision.ops import roi_align

CANONICAL_SIZE, SAMPLING_RATIO, FINEST_STRIDE = 224, 1, 8


def multi_level_roi_align(levels: list[Tensor], boxes: Tensor, size: int) -> Tensor:
    """Samples each box from the level that suits its size (Lin et al. 2017, eq. 1).

    Args:
        levels: (B, C, h, w) from `FINEST_STRIDE`, each of twice the stride before.
        boxes: float32 (B, M, 4), x0, y0, x1, y1 in input pixels.

    Returns:
        (B * M, C, size, size).
    """
    if torch.onnx.is_in_onnx_export():
        return torch.onnx.ops.symbolic(
            "ai.salient::MultiLevelRoIAlign",
            [boxes[0], *levels],
            {
                "output_size": size,
                "sampling_ratio": SAMPLING_RATIO,
                "finest_stride": FINEST_STRIDE,
                "canonical_size": CANONICAL_SIZE,
                "plugin_version": "1",
                "plugin_namespace": "salient",
            },
            dtype=levels[0].dtype,
            shape=(boxes.shape[1], levels[0].shape[1], size, size),
            version=1,
        )
    side = (boxes[..., 2:] - boxes[..., :2]).prod(dim=2).sqrt().flatten()
    wanted = torch.floor(torch.log2(side / CANONICAL_SIZE) + math.log2(16 / FINEST_STRIDE) + 1e-6)
    wanted = wanted.clamp(0, len(levels) - 1)
    owner = torch.arange(len(boxes), device=boxes.device).repeat_interleave(boxes.shape[1])
    rois = torch.cat([owner[:, None], boxes.flatten(0, 1)], dim=1)
    pooled = levels[0].new_zeros(len(rois), levels[0].shape[1], size, size)
    for i, level in enumerate(levels):
        own = wanted == i
        scale = 1 / (FINEST_STRIDE << i)
        pooled[own] = roi_align(level.float(), rois[own], size, scale, SAMPLING_RATIO, True).to(pooled.dtype)
    return pooled
