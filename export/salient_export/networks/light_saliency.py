"""The salient mask from the features that the masks use, for a network that cannot afford the two streams."""

from __future__ import annotations

from torch import Tensor, nn

from salient_export.networks.layers import conv, upsample


class LightSaliency(nn.Module):
    """Decides at stride 8 what is salient, and corrects the outline at stride 2."""

    def __init__(self, width: int, fine_width: int) -> None:
        super().__init__()
        self.coarse = nn.Conv2d(width, 1, 1)
        self.outline = nn.Sequential(conv(fine_width, fine_width), nn.Conv2d(fine_width, 4, 3, padding=1))
        self.shuffle = nn.PixelShuffle(2)

    def forward(self, context: Tensor, fused: Tensor) -> tuple[Tensor, list[Tensor]]:
        """f_sc and (B, fine, H/4, W/4) -> logits (B, 1, H/2, W/2), and the first estimate at stride 4."""
        coarse = upsample(self.coarse(context), 2)
        return self.shuffle(self.outline(fused) + coarse), [coarse]
