"""DETR with a ResNet-50 (Carion et al. 2020). Modules carry the names of the published file's tensors."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import resnet50

WIDTH, HEADS, QUERIES, CLASSES = 256, 8, 100, 91


class Attention(nn.Module):
    """Multi-head attention over (B, N, WIDTH)."""

    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return self.out_proj(attend(self.q_proj(query), self.k_proj(key), self.v_proj(value), HEADS))


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
    """Scaled dot-product attention of (B, N, C) over (B, K, C)."""
    query, key, value = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in (query, key, value))
    return F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


class Layer(nn.Module):
    """A post-norm transformer layer; a decoder's also attends to the encoder's memory."""

    def __init__(self, decoder: bool) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = Attention(), nn.LayerNorm(WIDTH)
        if decoder:
            self.encoder_attn, self.encoder_attn_layer_norm = Attention(), nn.LayerNorm(WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, 2048), nn.Linear(2048, WIDTH)
        self.final_layer_norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, position: Tensor, memory: tuple[Tensor, Tensor] | None = None) -> Tensor:
        placed = x + position
        x = self.self_attn_layer_norm(x + self.self_attn(placed, placed, x))
        if memory is not None:
            x = self.encoder_attn_layer_norm(x + self.encoder_attn(x + position, *memory))
        return self.final_layer_norm(x + self.fc2(F.relu(self.fc1(x))))


def sine_positions(rows: int, columns: int, device: torch.device) -> Tensor:
    """DETR's position code, float32 (1, rows * columns, WIDTH)."""
    half = WIDTH // 2
    frequency = torch.tensor([2 * math.pi / 10000 ** (i // 2 * 2 / half) for i in range(half)], device=device)
    phase = torch.tensor([i % 2 * math.pi / 2 for i in range(half)], device=device)

    def code(count: int) -> Tensor:
        steps = torch.arange(1, count + 1, device=device, dtype=torch.float32)
        return torch.sin((steps / steps[-1:])[:, None] * frequency + phase)

    down, across = code(rows)[:, None].expand(-1, columns, -1), code(columns)[None].expand(rows, -1, -1)
    return torch.cat([down, across], dim=2).flatten(0, 1)[None]


def _group(**children: nn.Module) -> nn.Module:
    return nn.ModuleDict(children)


class Detr(nn.Module):
    """The detector, with its first `decoder_layers` layers: each was trained to predict through the same heads."""

    def __init__(self, decoder_layers: int = 6) -> None:
        super().__init__()
        resnet = resnet50()
        del resnet.fc
        self.model = _group(
            backbone=_group(conv_encoder=_group(model=resnet)),
            input_projection=nn.Conv2d(2048, WIDTH, 1),
            query_position_embeddings=nn.Embedding(QUERIES, WIDTH),
            encoder=_group(layers=nn.ModuleList(Layer(decoder=False) for _ in range(6))),
            decoder=_group(
                layers=nn.ModuleList(Layer(decoder=True) for _ in range(decoder_layers)),
                layernorm=nn.LayerNorm(WIDTH),
            ),
        )
        self.class_labels_classifier = nn.Linear(WIDTH, CLASSES + 1)
        self.bbox_predictor = _group(layers=nn.ModuleList(nn.Linear(WIDTH, n) for n in (WIDTH, WIDTH, 4)))

    def forward(self, image: Tensor) -> tuple[list[Tensor], Tensor, Tensor]:
        """Normalised (B, 3, H, W) -> C2 to C5, the memory (B, WIDTH, H/32, W/32), queries (B, 100, WIDTH)."""
        part = self.model.get_submodule
        resnet = part("backbone.conv_encoder.model").get_submodule
        x = resnet("maxpool")(F.relu(resnet("bn1")(resnet("conv1")(image))))
        levels = []
        for stage in range(1, 5):
            x = resnet(f"layer{stage}")(x)
            levels.append(x)

        rows, columns = x.shape[2:]
        position = sine_positions(rows, columns, x.device)
        memory = part("input_projection")(x).flatten(2).transpose(1, 2)
        for layer in part("encoder.layers").children():
            memory = layer(memory, position)

        anchors = self.model.get_parameter("query_position_embeddings.weight")[None].expand(
            x.shape[0], -1, -1
        )
        queries, keyed = torch.zeros_like(anchors), (memory + position, memory)
        for layer in part("decoder.layers").children():
            queries = layer(queries, anchors, keyed)
        return (
            levels,
            memory.transpose(1, 2).unflatten(2, (rows, columns)),
            part("decoder.layernorm")(queries),
        )

    def boxes(self, queries: Tensor) -> Tensor:
        """(B, N, WIDTH) -> (B, N, 4): x0, y0, x1, y1 in 0..1."""
        first, second, last = self.bbox_predictor.get_submodule("layers").children()
        centre, size = last(F.relu(second(F.relu(first(queries))))).sigmoid().chunk(2, dim=2)
        return torch.cat([centre - size / 2, centre + size / 2], dim=2).clamp(0, 1)
