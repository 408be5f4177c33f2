"""The Shared Context Segmentation Decoder (Siris 2022, section 7.3.1)."""

from __future__ import annotations

from torch import Tensor, nn

from salient_export.networks.layers import conv, upsample


class LevelAlignment(nn.Module):
    """A convolution on each of P3, P4 and P5, then upsampling to P3's grid."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = nn.ModuleList(conv(width, width) for _ in range(3))

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        return [upsample(self.convs[i](level), 1 << i) for i, level in enumerate(levels)]


class ContextDecoder(nn.Module):
    """The context features f^C, from which the things and stuff heads predict."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.align = LevelAlignment(width)

    def forward(self, levels: list[Tensor]) -> Tensor:
        """P3, P4, P5 -> (B, width, H/8, W/8)."""
        p3, p4, p5 = self.align(levels)
        return p3 + p4 + p5
