"""The pixel-based saliency stream (Siris 2022, section 8.2.2)."""

from __future__ import annotations

from torch import Tensor, nn

from salient_export.networks.layers import DetailFusion, stack


class PixelStream(nn.Module):
    """Two independent stacks. The background one only shapes the shared features, so export drops it."""

    def __init__(self, width: int, fine_width: int) -> None:
        super().__init__()
        self.detail = DetailFusion(width, fine_width)
        self.foreground, self.background = (
            nn.Sequential(stack(fine_width, 3), nn.Conv2d(fine_width, 1, 1)) for _ in range(2)
        )

    def forward(self, context: Tensor, detail: Tensor) -> tuple[Tensor, Tensor]:
        """f_sc and P2 -> foreground and background logits, each (B, 1, H/4, W/4)."""
        features = self.detail(context, detail)
        return self.foreground(features), self.background(features)
