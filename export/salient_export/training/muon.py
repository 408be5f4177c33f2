"""Muon (Jordan et al. 2024) for convolutions too, which PyTorch's own does not take."""

from __future__ import annotations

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
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                state = self.state[weight]
                if not state:
                    state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(weight))
                ahead = weight.grad.lerp(state["exp_avg"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM).flatten(
                    1
                )
                # Scaled to the size of an AdamW step (Liu et al. 2025), so that one learning rate serves both.
                update = orthogonalise(ahead) * 0.2 * max(ahead.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(
                    update.view_as(weight), alpha=group["lr"]
                )
                weight.grad = None
        return super().step(closure)


def orthogonalise(matrix: Tensor) -> Tensor:
    """Brings every singular value near 1 with five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T).T.contiguous()
    a, b, c = QUINTIC
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
