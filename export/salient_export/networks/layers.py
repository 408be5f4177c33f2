"""Small building blocks that the heads share."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def conv(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    """Convolution, batch norm and ReLU, which fold into one INT8 operator."""
    layer = nn.Conv2d(
        inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=False
    )
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def stack(width: int, depth: int) -> nn.Sequential:
    """`depth` 3x3 convolutions of one width."""
    return nn.Sequential(*(conv(width, width) for _ in range(depth)))


def upsample(features: Tensor, factor: int) -> Tensor:
    """Bilinear upsampling of (B, C, h, w) by a whole factor."""
    if factor == 1:
        return features
    return F.interpolate(features, scale_factor=float(factor), mode="bilinear")


def centres(count: int, device: torch.device) -> Tensor:
    """The centres of `count` cells that span 0..1, float32 (count,)."""
    steps = torch.arange(count, device=device, dtype=torch.float32)
    return (steps + 0.5) / (steps[-1:] + 1)


def coordinates(features: Tensor) -> Tensor:
    """The x and y in 0..1 of each cell of (B, C, h, w): (1, 2, h, w)."""
    rows, columns = features.shape[2:]
    across, down = centres(columns, features.device), centres(rows, features.device)[:, None]
    return torch.stack([across.expand(rows, -1), down.expand(-1, columns)])[None].to(features.dtype)


class Residual(nn.Module):
    """Two 3x3 convolutions around a skip connection."""

    def __init__(self, width: int, dilation: int = 1) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(width, width), conv(width, width, dilation=dilation)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return F.relu(features + self.body(features))


class DetailFusion(nn.Module):
    """Joins the scene context with the low-level P2 features (Siris 2022, section 8.2.2)."""

    def __init__(self, width: int, fine_width: int) -> None:
        super().__init__()
        self.narrow = conv(width, fine_width, 1)
        self.fuse = conv(2 * fine_width, fine_width)

    def forward(self, context: Tensor, detail: Tensor) -> Tensor:
        """(B, width, H/8, W/8) and (B, fine, H/4, W/4) -> (B, fine, H/4, W/4)."""
        return self.fuse(torch.cat([upsample(self.narrow(context), 2), detail], dim=1))


class Normalise(nn.Module):
    """RGB uint8 (B, H, W, 3) -> (B, 3, H, W) on ImageNet's scale."""

    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor([0.485, 0.456, 0.406]))
        self.register_buffer("deviation", 255 * torch.tensor([0.229, 0.224, 0.225]))

    def forward(self, image: Tensor) -> Tensor:
        # Whole rows, because ONNX Runtime is slow to broadcast over an axis of 3; TensorRT wants the cast first.
        width = image.shape[2]
        rows = (image.to(self.mean.dtype).flatten(2) - self.mean.repeat(width)) / self.deviation.repeat(width)
        return rows.unflatten(2, (width, 3)).permute(0, 3, 1, 2)
