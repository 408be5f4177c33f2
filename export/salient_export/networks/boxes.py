"""Box arithmetic whose shapes never depend on values, so that it exports and suits TensorRT."""

from __future__ import annotations

import torch
from torch import Tensor


def overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """(B, M, 4) and (B, G, 4) -> IoU, and the share of each first box inside each second, both (B, M, G)."""
    a, b = first.detach()[:, :, None], second[:, None]
    both = _area((torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(min=0))
    area_a, area_b = (_area(box[..., 2:] - box[..., :2]) for box in (a, b))
    return both / (area_a + area_b - both + 1e-9), both / (area_a + 1e-9)


def suppress(confidence: Tensor, boxes: Tensor, iou: float) -> Tensor:
    """Fast NMS (Bolya et al. 2019): a box that overlaps a surer one keeps a thousandth of its confidence (B, N)."""
    beaten = (overlaps(boxes, boxes)[0] > iou) & (confidence[:, None] > confidence[..., None])
    return confidence * (1 - 0.999 * beaten.float().amax(dim=2))


def most_confident(confidence: Tensor, count: int, *tensors: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The `count` highest of (B, N), and the same rows of each (B, N) or (B, N, C) tensor."""
    confidence, chosen = confidence.topk(count, dim=1)
    return confidence, [
        tensor.gather(1, chosen if tensor.ndim == 2 else chosen[..., None].expand(-1, -1, tensor.shape[2]))
        for tensor in tensors
    ]


def encode(boxes: Tensor, wanted: Tensor) -> Tensor:
    """The offsets of centre and log size (Girshick et al. 2014) that move `boxes` (..., 4) to `wanted`."""
    (centre, size), (wanted_centre, wanted_size) = _centre_and_size(boxes), _centre_and_size(wanted)
    return torch.cat([(wanted_centre - centre) / size, (wanted_size / size).log()], dim=-1)


def decode(boxes: Tensor, offsets: Tensor) -> Tensor:
    """The inverse of `encode`."""
    centre, size = _centre_and_size(boxes)
    centre, size = centre + offsets[..., :2] * size, size * offsets[..., 2:].clamp(max=4).exp()
    return torch.cat([centre - size / 2, centre + size / 2], dim=-1)


def clip(boxes: Tensor, extent: Tensor) -> Tensor:
    """Cuts boxes to an image's (W, H, W, H)."""
    return torch.minimum(boxes.clamp(min=0), extent)


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def _centre_and_size(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=1)
