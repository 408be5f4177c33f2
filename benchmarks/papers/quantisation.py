"""He and Pugeault's Table II: what the true saliency map loses when it is cut into levels.

python benchmarks/papers/quantisation.py DATA/mit1003
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from salient_export.data import read_dataset
from salient_export.evaluation.gaze import OtherFixations
from salient_export.labels.density import density_map
from salient_export.labels.ranks import pixels_of
from salient_export.labels.regions import quantize
from salient_export.metrics.gaze import auc_judd, nss, shuffled_auc

METRICS = ("AUC-Judd", "shuffled AUC", "NSS")
PUBLISHED = np.array([[0.9700, 0.8899, 4.0543], [0.7830, 0.7507, 3.7385]])
"""The continuous map and three levels, on all of MIT1003."""
LEVELS = (2, 3, 4, 6, 8)


def measure(folder: Path, split: str) -> np.ndarray:
    """Mean scores (1 + len(LEVELS), len(METRICS)), the continuous map first."""
    samples = read_dataset(folder, split)
    others, scores = OtherFixations(samples), []
    for sample in samples:
        xy, size = sample.fixations.xy, (sample.width, sample.height)
        density, fixated, elsewhere = density_map(xy, *size), pixels_of(xy, *size), others.on(sample)
        maps = [density, *(quantize(density, levels).astype(np.float32) for levels in LEVELS)]
        scores.append(
            [(auc_judd(m, fixated), shuffled_auc(m, fixated, elsewhere), nss(m, fixated)) for m in maps]
        )
    return np.mean(scores, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", default="val")
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parents[1] / "results" / "quantisation.png"
    )
    args = parser.parse_args()

    scores = measure(args.data, args.split)
    text = f"`{args.data.name}`, `{args.split}`.\n\n| | {' | '.join(METRICS)} |\n|---|---|---|---|\n"
    for name, (whole, cut) in (("Measured", scores[[0, 1 + LEVELS.index(3)]]), ("Paper", PUBLISHED)):
        cells = (f"{a:.3f} to {b:.3f} ({1 - b / a:.1%})" for a, b in zip(whole, cut, strict=True))
        text += f"| {name} | {' | '.join(cells)} |\n"
    args.out.with_suffix(".md").write_text(text)
    print(text)

    figure = Figure(figsize=(5.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for column, metric in enumerate(METRICS):
        (line,) = axes.plot(LEVELS, 100 * (1 - scores[1:, column] / scores[0, column]), "o-", label=metric)
        axes.plot(
            3, 100 * (1 - PUBLISHED[1, column] / PUBLISHED[0, column]), "*", ms=13, color=line.get_color()
        )
    axes.set(
        xlabel="levels", ylabel="loss against the continuous map, %", title="Stars are the paper's figures"
    )
    axes.legend()
    figure.savefig(args.out, dpi=100)


if __name__ == "__main__":
    main()
