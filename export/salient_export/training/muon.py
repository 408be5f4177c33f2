"""Muon (Jordan et al. 2024) for convolutions too, which PyTorch's own does not take."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
QUINTIC = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.AdamW):
    """Groups marked "orthogonal" step along their orthogonalised momentum; the others use AdamW."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in (group for group in self.param_groups if group["orthogonal"]):
            # Weights of one shape go together: on a GPU, the time goes into launching small products.
            by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                ahead = torch.stack([self._look_ahead(weight) for weight in weights]).flatten(2)
                # Scaled to the size of an AdamW step (Liu et al. 2025), so that one learning rate serves both.
                size = group["lr"] * 0.2 * max(ahead.shape[1:]) ** 0.5
                for weight, update in zip(weights, orthogonalise(ahead), strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                        update.view_as(weight), alpha=size
                    )
                    weight.grad = None
        return super().step(closure)

    def _look_ahead(self, weight: Tensor) -> Tensor:
        """Nesterov's momentum."""
        assert weight.grad is not None
        state = self.state[weight]
        if not state:
            state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(weight))
        return weight.grad.lerp(state["exp_avg"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Brings every singular value of (B, M, N) near 1 with five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT.contiguous()
    a, b, c = QUINTIC
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
