"""Proposals of any class, and faces, from the peaks of a heat map (after Zhou, Wang and Krähenbühl 2019)."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from salient_export.networks.boxes import most_confident, overlaps
from salient_export.networks.layers import conv, coordinates
from salient_export.networks.trunk import Proposals
from salient_export.recipe import HeadsRecipe

FACES = 24
PRIOR = -3.0
"""The heat's first logit: most cells hold no object's middle."""


@dataclass
class Field:
    """What each cell at stride 8 says: a `heat` logit (B, h, w), and `boxes` (B, h * w, 4) in shares of the image."""

    heat: Tensor
    boxes: Tensor

    def peaks(self, count: int) -> tuple[Tensor, Tensor]:
        """The heat in 0..1 and the cells of the highest local maxima, both (B, count)."""
        heat = self.heat.detach().sigmoid()
        highest = F.max_pool2d(heat[:, None], 3, 1, 1)[:, 0]
        # The other cells keep a trace of their heat, so that they do not tie.
        return torch.where(heat >= highest, heat, heat / 64).flatten(1).topk(count, dim=1)

    def new_peaks(self, count: int, known: Proposals) -> tuple[Tensor, Tensor]:
        """As `peaks`, but one counts for less the surer a detector is of the same box."""
        heat, cells = self.peaks(3 * count)
        same = (4 * overlaps(self.boxes_at(cells), known.boxes.detach())[0] - 1.6).clamp(0, 1)
        repeated = (same * known.confidence.detach()[:, None]).amax(dim=2)
        _, (heat, cells) = most_confident(heat * (1.02 - repeated), count, heat, cells)
        return heat, cells

    def boxes_at(self, cells: Tensor) -> Tensor:
        return rows_at(self.boxes.detach(), cells).clamp(0, 1)


def rows_at(table: Tensor, rows: Tensor) -> Tensor:
    """(B, N, C) and indices (B, M) -> (B, M, C)."""
    return table.gather(1, rows[..., None].expand(-1, -1, table.shape[2]))


@dataclass
class Dense:
    """`cells` (B, M) are where the proposals come from: first the peaks, then `drawn` from the labels."""

    objects: Field
    faces: Field | None
    cells: Tensor
    drawn: int

    def face_candidates(self) -> Tensor:
        """(B, FACES, 5): boxes and their confidence."""
        assert self.faces is not None
        confidence, cells = self.faces.peaks(FACES)
        return torch.cat([self.faces.boxes_at(cells), confidence[..., None]], dim=2)


class DenseProposals(nn.Module):
    """An object's heat peaks deep inside its mask, near the middle of its box."""

    def __init__(self, embedding_width: int, recipe: HeadsRecipe) -> None:
        super().__init__()
        self.tower = conv(recipe.width, recipe.width)
        self.objects = _predictor(recipe.width)
        self.faces = _predictor(recipe.width) if recipe.faces else None
        self.embed = nn.Sequential(nn.Linear(2 * recipe.width + 4, embedding_width), nn.ReLU())

    def forward(
        self, context: Tensor, count: int, known: Proposals | None = None, drawn: Tensor | None = None
    ) -> tuple[Proposals, Dense]:
        """The scene context at stride 8 -> `count` peaks, and a proposal from each of the cells `drawn` (B, D).

        Peaks that repeat a `known` proposal come last.
        """
        features = self.tower(context)
        # Half precision would move box edges by whole pixels.
        with torch.autocast(context.device.type, enabled=False):
            exact = features.to(self.objects.weight.dtype)
            objects = _field(self.objects(exact), 6.0)
            faces = None if self.faces is None else _field(self.faces(exact), 2.5)
        confidence, cells = objects.peaks(count) if known is None else objects.new_peaks(count, known)
        if drawn is not None:
            heat = objects.heat.detach().flatten(1).gather(1, drawn).sigmoid()
            confidence, cells = torch.cat([confidence, heat], dim=1), torch.cat([cells, drawn], dim=1)
        boxes = objects.boxes_at(cells)
        seen = [rows_at(part.flatten(2).transpose(1, 2), cells) for part in (features, context)]
        embeddings = self.embed(torch.cat([*seen, (4 * boxes - 2).to(features.dtype)], dim=2))
        proposals = Proposals(boxes, confidence, torch.zeros_like(cells), embeddings)
        return proposals, Dense(objects, faces, cells, cells.shape[1] - count)


def _predictor(width: int) -> nn.Conv2d:
    layer = nn.Conv2d(width, 5, 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(torch.tensor([PRIOR, 0, 0, 0, 0]))
    return layer


def _field(raw: Tensor, usual_cells: float) -> Field:
    """Five channels: the heat, the box's middle from the cell in halves of its sides, and its log size."""
    raw = raw.float()
    places = coordinates(raw[:1]).flatten(2)
    cell = 2 * places[..., :1]
    values = raw.flatten(2)
    half = values[:, 3:].clamp(max=4).exp() * (cell * (usual_cells / 2))
    middle = places + values[:, 1:3] * half
    return Field(raw[:, 0], torch.cat([middle - half, middle + half], dim=1).transpose(1, 2))
