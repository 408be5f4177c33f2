"""DINOv2 ViT-S/14 (Oquab et al. 2023). Modules carry the names of the published file's tensors."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.networks.detr import attend

WIDTH, HEADS, PATCH, GRID = 384, 6, 14, 37
TAPS = (5, 8, 11)
"""The blocks whose outputs the heads read."""


class Block(nn.Module):
    """A pre-norm transformer block with layer scale."""

    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6), nn.LayerNorm(WIDTH, eps=1e-6)
        inputs = nn.ModuleDict({name: nn.Linear(WIDTH, WIDTH) for name in ("query", "key", "value")})
        output = nn.ModuleDict({"dense": nn.Linear(WIDTH, WIDTH)})
        self.attention = nn.ModuleDict({"attention": inputs, "output": output})
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(WIDTH, 4 * WIDTH), "fc2": nn.Linear(4 * WIDTH, WIDTH)})
        self.layer_scale1 = nn.ParameterDict({"lambda1": torch.ones(WIDTH)})
        self.layer_scale2 = nn.ParameterDict({"lambda1": torch.ones(WIDTH)})

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm1(x)
        query, key, value = (layer(normed) for layer in self.attention["attention"].children())
        attended = self.attention.get_submodule("output.dense")(attend(query, key, value, HEADS))
        x = x + attended * self.layer_scale1["lambda1"]
        return x + self.mlp["fc2"](F.gelu(self.mlp["fc1"](self.norm2(x)))) * self.layer_scale2["lambda1"]


class Dinov2(nn.Module):
    """Patch features on the pyramid's stride-16 grid."""

    channels = WIDTH * len(TAPS)

    def __init__(self) -> None:
        super().__init__()
        self.embeddings = nn.ModuleDict(
            {"patch_embeddings": nn.ModuleDict({"projection": nn.Conv2d(3, WIDTH, PATCH, PATCH)})}
        )
        self.embeddings.cls_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.embeddings.position_embeddings = nn.Parameter(torch.zeros(1, GRID * GRID + 1, WIDTH))
        self.encoder = nn.ModuleDict({"layer": nn.ModuleList(Block() for _ in range(12))})
        self.layernorm = nn.LayerNorm(WIDTH, eps=1e-6)

    def forward(self, image: Tensor) -> Tensor:
        """Normalised (B, 3, H, W) -> (B, channels, H/16, W/16)."""
        rows, columns = image.shape[2] // 16, image.shape[3] // 16
        image = F.interpolate(image, size=(rows * PATCH, columns * PATCH), mode="bilinear")
        table = self.embeddings.get_parameter("position_embeddings")
        grid = table[:, 1:].transpose(1, 2).unflatten(2, (GRID, GRID))
        # PyTorch's bicubic CUDA kernel loops over channels in one thread; as a batch they run in parallel.
        position = F.interpolate(grid.transpose(0, 1), size=(rows, columns), mode="bicubic").transpose(0, 1)
        patches = self.embeddings.get_submodule("patch_embeddings.projection")(image) + position
        token = (self.embeddings.get_parameter("cls_token") + table[:, :1]).expand(image.shape[0], -1, -1)
        x = torch.cat([token, patches.flatten(2).transpose(1, 2)], dim=1)
        taps = []
        for index, block in enumerate(self.encoder["layer"].children()):
            x = block(x)
            if index in TAPS:
                taps.append(self.layernorm(x)[:, 1:])
        return torch.cat(taps, dim=2).transpose(1, 2).unflatten(2, (rows, columns))
