"""How many human fixations a crop loses beyond the best possible crop of its size.

python benchmarks/crops.py DATA/osie DATA/mit1003
"""

from __future__ import annotations

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from smartcrop import SmartCrop

import salient_sdk as salient
from salient_export.data import read_dataset

ASPECTS = {"9:16": 9 / 16, "3:1": 3.0}


def kept_by_start(
    xy: NDArray[np.float32], size: tuple[int, int], window: tuple[int, int]
) -> tuple[int, NDArray[np.float64]]:
    """The axis along which a largest crop can slide, and the share of fixations it keeps at each start."""
    axis = int(window[0] == size[0])
    counts = np.bincount(xy[:, axis].astype(int), minlength=size[axis])
    total = np.concatenate([[0], np.cumsum(counts)]) / len(xy)
    return axis, total[window[axis] :] - total[: -window[axis]]


def smartcrop_corner(image: Image.Image, window: tuple[int, int]) -> tuple[int, int]:
    """Asked for at 100 pixels on the shorter side, as its README does, and never smaller than the largest."""
    scale = 100 / min(window)
    found = SmartCrop().crop(
        image, round(window[0] * scale), round(window[1] * scale), min_scale=1, num_scale_steps=1
    )
    return found["top_crop"]["x"], found["top_crop"]["y"]


def measure(model: salient.Model, folder: Path, split: str) -> dict[str, dict[str, list[float]]]:
    """For each aspect and method, the share of fixations that is lost in each image."""
    lost: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in ASPECTS}
    for sample in read_dataset(folder, split):
        if sample.fixations is None:
            continue
        scene = model.analyze(sample.image)
        for name, aspect in ASPECTS.items():
            box = scene.crop(aspect)
            window = (box[2] - box[0], box[3] - box[1])
            axis, kept = kept_by_start(sample.fixations.xy, (scene.width, scene.height), window)
            starts = {
                "best": kept.argmax(),
                "ours": box[axis],
                "centre": len(kept) // 2,
                "smartcrop": min(smartcrop_corner(Image.fromarray(scene.image), window)[axis], len(kept) - 1),
            }
            for method, start in starts.items():
                lost[name][method].append(1 - kept[start])
    return lost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", type=Path, nargs="+", help="folders with images and fixations")
    parser.add_argument("--split", default="val")
    parser.add_argument("--preset")
    options = parser.parse_args()
    model = salient.Model(options.preset)
    print("| Data | Images | Aspect | Best loses | Beyond that: ours | centre | smartcrop | Ours / centre |")
    print("|---|---|---|---|---|---|---|---|")
    for folder in options.datasets:
        for aspect, lost in measure(model, folder, options.split).items():
            best = np.mean(lost.pop("best"))
            ours, centre, smart = (np.mean(shares) - best for shares in lost.values())
            print(
                f"| {folder.name} | {len(lost['ours'])} | {aspect} | {best:.1%} "
                f"| {ours:.1%} | {centre:.1%} | {smart:.1%} | {ours / centre:.2f} |"
            )


if __name__ == "__main__":
    main()
