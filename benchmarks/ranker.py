"""Cross-validates the rank network's settings on the images that a run held out from its network.

    python benchmarks/ranker.py RUN

Figures are over the images with ordered fixations, against model-labelled objects in the observers' order.
"""

from __future__ import annotations

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measuring import HERE, markdown
from torch import Tensor

from salient_export.evaluation.ranks import BOXES, ranking_summary
from salient_export.metrics.ranking import order_scores
from salient_export.networks.rank_network import RankNetwork
from salient_export.recipe import Recipe
from salient_export.training.rank_fitting import fit_ranker
from salient_export.training.run import EXAMPLES, read_recipe, read_tensors

FOLDS, SEEDS = 5, 2
UNFITTED: dict[str, dict[str, Any]] = {
    "Summed gaze": {"prior": ["gaze in the mask"]},
    "Early gaze in the box": {"prior": ["early gaze in the box, less smaller boxes"]},
    "The prior alone": {},
}
VARIANTS = UNFITTED | {
    "The recipe": {},
    "No penalty": {"shrinkage": 0},
    "Classification": {"objective": "classification"},
    "Without SAM": {"sam": False},
    "Without SMM": {"smm": False},
}


def unseen_scores(recipe: Recipe, variant: str, examples: dict[str, Tensor], seed: int) -> Tensor:
    """(E, N), each image's from a rank network that was fitted on the other folds."""
    torch.manual_seed(seed)
    settings, scene_width = recipe.changed({"ranker": VARIANTS[variant]}).ranker, examples["scene"].shape[1]
    folds, scores = torch.randperm(len(examples["wanted"])) % FOLDS, torch.zeros_like(examples["wanted"])
    for own in (folds == fold for fold in range(FOLDS)):
        ranker = RankNetwork(settings, examples["objects"].shape[2] - scene_width, scene_width)
        inputs = [examples[name][own] for name in ("objects", "cues", "boxes", "scene")]
        if variant not in UNFITTED:
            fit_ranker(ranker, {name: value[~own] for name, value in examples.items()}, settings)
        with torch.no_grad():
            logits = (
                ranker.prior(inputs[1])
                if variant in UNFITTED
                else ranker.logits(*inputs, examples["wanted"][own] < 0)
            )
            scores[own] = ranker.scores(logits)
    return scores.masked_fill(examples["wanted"] < 0, -1)


def figures(scores: Tensor, examples: dict[str, Tensor]) -> list[float]:
    """SOR, SA-SOR, first, and the share of the first three that are in the reference."""
    rows, real = [], []
    for i in examples["references"].nonzero()[:, 0]:
        order = scores[i].argsort(descending=True)[: min(BOXES, int((scores[i] >= 0).sum()))]
        ranks = examples["reference"][i, order].tolist()
        places = [
            ranks.index(rank) if rank in ranks else -1 for rank in range(1, examples["references"][i] + 1)
        ]
        rows.append(asdict(order_scores(np.array(places))))
        real += [rank > 0 for rank in ranks[:3]]
    summary = ranking_summary(rows)
    return [summary["sor"], summary["sa_sor"], summary["first"], float(np.mean(real))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", type=Path)
    parser.add_argument("--out", type=Path, default=HERE / "results", help="folder for the report")
    args = parser.parse_args()
    recipe, examples = read_recipe(args.run), read_tensors(args.run / EXAMPLES)
    results = {
        name: np.mean(
            [figures(unseen_scores(recipe, name, examples, seed), examples) for seed in range(SEEDS)], 0
        )
        for name in VARIANTS
    }
    text = f"`{recipe.preset}`: fitted on {len(examples['weight'])} images in {FOLDS} folds, scored on the "
    text += (
        f"{int(examples['references'].count_nonzero())} with ordered fixations, mean of {SEEDS} seeds.\n\n"
    )
    text += markdown(
        ["Order", "SOR", "SA-SOR", "First", "Top three real"],
        ([name, *(f"{value:.3f}" for value in values)] for name, values in results.items()),
    )
    (args.out / "ranker.md").write_text(f"{text}\nThe recipe: `{json.dumps(recipe.ranker.model_dump())}`\n")
    print(text)


if __name__ == "__main__":
    main()
