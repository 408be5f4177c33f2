"""The Spatial Mask Module, SMM (Siris 2022, section 5.3.4)."""

from __future__ import annotations

from torch import Tensor, nn

from salient_export.networks.layers import centres

SIZE = 32


class SpatialMask(nn.Module):
    """Encodes the size and place of a box from a 32x32 picture of it."""

    def __init__(self, widths: tuple[int, int, int]) -> None:
        super().__init__()
        first, second, last = widths
        self.convs = nn.Sequential(
            nn.Conv2d(1, first, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv2d(first, second, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv2d(second, last, 8),
            nn.ReLU(),
        )

    def forward(self, boxes: Tensor) -> Tensor:
        """(B, N, 4) in 0..1 -> (B, N, widths[2])."""
        cells = centres(SIZE, boxes.device)
        # Edge cells are covered in part, so that small boxes show and scores do not jump in a video.
        after = ((cells - boxes[..., :2, None]) * SIZE + 0.5).clamp(0, 1)
        covered = after - ((cells - boxes[..., 2:, None]) * SIZE + 0.5).clamp(0, 1)
        masks = covered[:, :, 1, :, None] * covered[:, :, 0, None, :]
        return self.convs(masks.flatten(0, 1)[:, None]).flatten(1).unflatten(0, boxes.shape[:2])
