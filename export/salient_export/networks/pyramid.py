"""A feature pyramid (Lin et al. 2017) over the trunk's levels, wide only where the grid is small."""

from __future__ import annotations

from torch import Tensor, nn

from salient_export.networks.layers import Residual, conv, upsample
from salient_export.recipe import HeadsRecipe


class Pyramid(nn.Module):
    """Gives P2 with `fine_width` channels, and P3, P4 and P5 with `width`."""

    def __init__(self, channels: tuple[int, int, int, int], recipe: HeadsRecipe) -> None:
        super().__init__()
        width, deep = recipe.width, recipe.deep_width
        # Dropping whole channels of the frozen trunk also prepares the heads for its INT8 noise.
        self.dropout = nn.Dropout2d(recipe.dropout)
        widths = (recipe.fine_width, width, deep, deep)
        self.lateral = nn.ModuleList(conv(c, w, 1) for c, w in zip(channels, widths, strict=True))
        self.mix5, self.mix4, self.mix3 = Residual(deep, 2), Residual(deep, 2), Residual(width)
        self.narrow5, self.narrow4 = conv(deep, width, 1), conv(deep, width, 1)

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        """Four levels (B, C, H/s, W/s) for s = 4, 8, 16, 32 -> P2 to P5."""
        p2 = self.lateral[0](levels[0])
        c3, c4, c5 = (self.lateral[i](self.dropout(levels[i])) for i in (1, 2, 3))
        top = self.mix5(c5)
        p4 = self.narrow4(self.mix4(c4 + upsample(top, 2)))
        return [p2, self.mix3(c3 + upsample(p4, 2)), p4, self.narrow5(top)]
