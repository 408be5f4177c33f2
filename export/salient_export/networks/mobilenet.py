"""MobileNetV3-Large (Howard et al. 2019). Modules carry the names of the tensors in timm's file.

It is written out because two layers need care: the libraries' own train half as fast on a CPU.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

STAGES = (
    (3, 1, 16, 0, (16,)),
    (3, 2, 24, 0, (64, 72)),
    (5, 2, 40, 1, (72, 120, 120)),
    (3, 2, 80, 0, (240, 200, 184, 184)),
    (3, 1, 112, 1, (480, 672)),
    (5, 2, 160, 1, (672, 960, 960)),
)
"""Kernel, stride, output channels, whether it has squeeze and excitation, and each block's inner channels."""
FIRST_WITH_SWISH = 3
CHANNELS = 960


class Depthwise(nn.Conv2d):
    """oneDNN's gradient of a strided one is thirty times slower in bfloat16 than in float32."""

    def __init__(self, channels: int, kernel: int, stride: int) -> None:
        super().__init__(channels, channels, kernel, stride, kernel // 2, groups=channels, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        if self.stride[0] == 1 or not (x.requires_grad and x.is_cpu):
            return super().forward(x)
        with torch.autocast("cpu", enabled=False):
            return super().forward(x.float()).to(x.dtype)


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = 8 * ((channels // 4 + 4) // 8)
        hidden += 8 * (hidden < 0.9 * channels / 4)
        self.conv_reduce, self.conv_expand = nn.Conv2d(channels, hidden, 1), nn.Conv2d(hidden, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            # ONNX Runtime keeps its blocked layout through this operator, and not through a mean.
            mean = torch.onnx.ops.symbolic(
                "GlobalAveragePool", [x], dtype=x.dtype, shape=(*x.shape[:2], 1, 1)
            )
        else:
            # The gradient of a sum is a view, where that of a mean is a copy in the wrong layout.
            mean = x.sum(dim=(2, 3), keepdim=True) / (x.shape[2] * x.shape[3])
        return x * F.hardsigmoid(self.conv_expand(F.relu(self.conv_reduce(mean))))


class Block(nn.Module):
    """An inverted residual. The first of the network does not expand."""

    def __init__(
        self, inputs: int, inner: int, outputs: int, depthwise: Depthwise, excites: bool, swish: bool
    ) -> None:
        super().__init__()
        activation = nn.Hardswish() if swish else nn.ReLU(inplace=True)
        excite = SqueezeExcite(inner) if excites else nn.Identity()
        narrow = nn.Conv2d(inner, outputs, 1, bias=False), nn.BatchNorm2d(outputs)
        layers = [depthwise, nn.BatchNorm2d(inner), activation, excite, *narrow]
        names = ["conv_dw", "bn1", "act1", "se", "conv_pw", "bn2"]
        if inner != inputs:
            layers = [nn.Conv2d(inputs, inner, 1, bias=False), nn.BatchNorm2d(inner), activation, *layers]
            names = ["conv_pw", "bn1", "act1", "conv_dw", "bn2", "act2", "se", "conv_pwl", "bn3"]
        for name, layer in zip(names, layers, strict=True):
            self.add_module(name, layer)
        self.order, self.skips = names, inputs == outputs and depthwise.stride[0] == 1

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for name in self.order:
            y = self.get_submodule(name)(y)
        return x + y if self.skips else y


class MobileNetV3(nn.Module):
    """Without the classifier."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_stem, self.bn1 = nn.Conv2d(3, 16, 3, 2, 1, bias=False), nn.BatchNorm2d(16)
        self.blocks, inputs = nn.ModuleList(), 16
        for index, (kernel, stride, outputs, excites, inners) in enumerate(STAGES):
            stage = nn.Sequential()
            for inner in inners:
                depthwise = Depthwise(inner, kernel, 1 if stage else stride)
                stage.append(
                    Block(inputs, inner, outputs, depthwise, bool(excites), index >= FIRST_WITH_SWISH)
                )
                inputs = outputs
            self.blocks.append(stage)
        last = nn.Sequential()
        last.conv, last.bn1 = nn.Conv2d(inputs, CHANNELS, 1, bias=False), nn.BatchNorm2d(CHANNELS)
        self.blocks.append(nn.Sequential(last, nn.Hardswish()))

    def forward(self, image: Tensor) -> list[Tensor]:
        """Normalised (B, 3, H, W) -> the output of each of the seven stages."""
        outputs = [F.hardswish(self.bn1(self.conv_stem(image)))]
        for stage in self.blocks:
            outputs.append(stage(outputs[-1]))
        return outputs[1:]
