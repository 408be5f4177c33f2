"""The Selective Attention Module, SAM (Siris 2022, section 5.3.3)."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional as F

HEADS = 4


class SelectiveAttention(nn.Module):
    """Compares each object with the scene.

    The scene is one vector, so a softmax over keys would be constant; it runs over the objects instead.
    """

    def __init__(self, width: int, scene_width: int) -> None:
        super().__init__()
        self.scene = nn.Linear(scene_width, width)
        self.query, self.key, self.value, self.merge, self.out = (nn.Linear(width, width) for _ in range(5))

    def forward(self, objects: Tensor, scene: Tensor, padding: Tensor) -> Tensor:
        """(B, N, width), (B, scene_width) and bool (B, N), true for empty slots -> (B, N, width)."""
        scene = F.relu(self.scene(scene))[:, None]
        query, key, value = (
            part.unflatten(2, (HEADS, -1))
            for part in (self.query(objects), self.key(scene), self.value(scene))
        )
        similarity = (query * key).sum(dim=3, keepdim=True) / query.shape[3] ** 0.5
        weights = similarity.masked_fill(padding[..., None, None], -1e4).softmax(dim=1)
        return F.relu(self.out(objects + self.merge((weights * value).flatten(2))))
