"""How often a crop slices a face or keeps none, and how many human fixations it loses.

python benchmarks/crops.py DATA/osie DATA/mit1003 --preset fast
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from measuring import arguments, markdown, write_report
from numpy.typing import NDArray
from PIL import Image

import salient_sdk as salient
from salient_export.data import Sample, read_dataset
from salient_sdk.images.geometry import Box

ASPECTS = (9 / 16, 2 / 3, 1, 1.91, 3)
SMALLEST_FACE = 0.05
"""Of the image's height."""

SLICED = (0.15, 0.85)
"""The shares of a face's box in the crop between which it is sliced. With more it is whole."""

Figures = dict[str, dict[str, float]]
Peer = Callable[[salient.Scene, tuple[int, int]], tuple[int, int]]


def at_each_start(sample: Sample, box: Box) -> tuple[int, dict[str, NDArray[np.float64]]]:
    """The axis along which a largest crop can slide, and the figures that it would get at each start."""
    assert sample.fixations is not None
    axis = int(box[2] - box[0] == sample.width)
    extent, length = (sample.width, sample.height)[axis], box[axis + 2] - box[axis]
    counts = np.bincount(sample.fixations.xy[:, axis].astype(int), minlength=extent)
    total = np.concatenate([[0], np.cumsum(counts)]) / counts.sum()
    lost = 1 - (total[length:] - total[:-length])
    figures = {"gaze_lost": lost, "beyond_best": lost - lost.min()}
    faces = np.reshape(sample.faces or (), (-1, 4)).clip(0, (sample.width, sample.height) * 2)
    sides = faces[:, 2:] - faces[:, :2]
    low, high = faces[(sides[:, 1] >= SMALLEST_FACE * sample.height) & (sides[:, axis] <= length), axis::2].T
    if len(low):
        starts = np.arange(len(lost))[:, None]
        shares = (np.minimum(starts + length, high) - np.maximum(starts, low)).clip(0) / (high - low)
        figures["sliced"] = ((shares >= SLICED[0]) & (shares <= SLICED[1])).any(axis=1)
        figures["no_whole_face"] = shares.max(axis=1) <= SLICED[1]
    return axis, figures


def smartcrop_corner(scene: salient.Scene, window: tuple[int, int]) -> tuple[int, int]:
    """Asked for at 100 pixels on the shorter side, as its README does, and never smaller than the largest."""
    from smartcrop import SmartCrop

    width, height = (round(side * 100 / min(window)) for side in window)
    found = SmartCrop().crop(Image.fromarray(scene.image), width, height, min_scale=1, num_scale_steps=1)
    return found["top_crop"]["x"], found["top_crop"]["y"]


def measure(scenes: Iterable[tuple[Sample, salient.Scene]], peers: dict[str, Peer]) -> Figures:
    """Each method's means over all images and aspects. Those about faces are over the crops that could hold one."""
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for sample, scene in scenes:
        for aspect in ASPECTS:
            box = scene.crop(aspect)
            axis, figures = at_each_start(sample, box)
            last = len(figures["gaze_lost"]) - 1
            window = (box[2] - box[0], box[3] - box[1])
            starts = {"ours": box[axis], "centre": (last + 1) // 2}
            starts |= {name: min(peer(scene, window)[axis], last) for name, peer in peers.items()}
            for method, start in starts.items():
                for name, by_start in figures.items():
                    values[method][name].append(by_start[start])
    return {
        method: {name: float(np.mean(each)) for name, each in named.items()}
        | {"crops_with_faces": len(named["sliced"])}
        for method, named in values.items()
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("datasets", type=Path, nargs="+", help="folders with fixations and faces.json")
    parser.add_argument("--split", default="val")
    parser.add_argument("--preset")
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--limit", type=int, help="images of each data set")
    parser.add_argument("--smartcrop", action="store_true", help="measure smartcrop.py too")
    options = parser.parse_args()
    model = salient.Model(options.preset, threads=options.threads, bundle=options.bundle)
    peers: dict[str, Peer] = {"smartcrop": smartcrop_corner} if options.smartcrop else {}
    results = {}
    for folder in options.datasets:
        samples = [one for one in read_dataset(folder, options.split) if one.fixations][: options.limit]
        results[folder.name] = measure(((one, model.analyze(one.image)) for one in samples), peers)
    columns = {
        "sliced": "Slices a face",
        "no_whole_face": "No whole face",
        "gaze_lost": "Gaze lost",
        "beyond_best": "Beyond the best crop",
    }
    rows = [
        (data, method, *(f"{figures[name]:.1%}" if name in figures else "" for name in columns))
        for data, methods in results.items()
        for method, figures in methods.items()
    ]
    text = f"`{model.preset}` on `{options.split}`.\n\n" + markdown(("Data", "Crop", *columns.values()), rows)
    write_report(options.out / f"crops-{model.preset}", options.threads, {"crops": results}, text)


if __name__ == "__main__":
    main()
