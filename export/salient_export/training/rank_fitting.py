"""Trains the rank network on collected examples. It is small enough to take seconds on a CPU."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from salient_export.networks.rank_network import RankNetwork
from salient_export.recipe import RankerRecipe
from salient_export.training.instance_losses import bce, weighted_mean
from salient_sdk.decoding.descriptors import GAZE_CUES

BATCH_SIZE = 64


def list_mle(scores: Tensor, wanted: Tensor, top: int) -> Tensor:
    """The negative log-likelihood of the first `top` places of the wanted order (Xia et al. 2008).

    Takes (B, N) and gives (B,). `wanted` is 0 for an unranked object, which only has to lose to the ranked
    ones, and negative for an empty slot.
    """
    wanted, order = wanted.sort(dim=1, descending=True)
    ordered = scores.gather(1, order).masked_fill(wanted < 0, -1e4)
    rest = ordered.flip(1).logcumsumexp(dim=1).flip(1)
    return ((rest - ordered) * (wanted > 0))[:, :top].sum(dim=1)


def fit_ranker(ranker: RankNetwork, examples: dict[str, Tensor], recipe: RankerRecipe) -> None:
    """Trains in place, and leaves the network in evaluation mode."""
    optimizer = torch.optim.AdamW(ranker.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay)
    steps = math.ceil(recipe.epochs * len(examples["weight"]) / BATCH_SIZE)
    decay = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    ranker.train()
    for _ in range(steps):
        chosen = torch.multinomial(examples["weight"], BATCH_SIZE, replacement=True)
        slots = int((examples["wanted"][chosen] >= 0).sum(dim=1).max())
        objects, cues, boxes, wanted = (
            examples[k][chosen, :slots] for k in ("objects", "cues", "boxes", "wanted")
        )
        # The gaze head has seen these images, and is further off on new ones.
        cues[..., :GAZE_CUES] += recipe.gaze_noise * torch.randn(*wanted.shape, 1)
        logits = ranker.logits(objects, cues, boxes, examples["scene"][chosen], wanted < 0)
        correction = (logits - ranker.prior(cues)).square().mean(dim=2)
        optimizer.zero_grad()
        (_loss(logits, wanted, recipe) + recipe.shrinkage * weighted_mean(correction, wanted >= 0)).backward()
        optimizer.step()
        decay.step()
    ranker.eval()


def _loss(logits: Tensor, wanted: Tensor, recipe: RankerRecipe) -> Tensor:
    if recipe.objective == "classification":
        rank = wanted.argsort(dim=1, descending=True).argsort(dim=1).clamp(max=recipe.ranks)
        classes = torch.where(wanted > 0, rank, recipe.ranks)
        return weighted_mean(F.cross_entropy(logits.transpose(1, 2), classes, reduction="none"), wanted >= 0)
    # ListMLE fixes only differences. The second term gives a score a meaning of its own across images.
    anchor = weighted_mean(bce(logits[..., 0], wanted.clamp(min=0)), wanted >= 0)
    return list_mle(2 * logits[..., 0], wanted, recipe.ranks).mean() / recipe.ranks + 2 * anchor
