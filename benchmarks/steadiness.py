"""How often the first object changes when a photo changes in a way that nobody would notice.

python benchmarks/steadiness.py DATA    # a data set with a val split, such as OSIE
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from measuring import HERE, markdown
from numpy.typing import NDArray

from salient_export.data import read_dataset
from salient_export.metrics.overlap import MATCH_IOU, mask_iou
from salient_sdk import Model
from salient_sdk.store import open_bundle

Pixels = NDArray[np.uint8]
CHANGES: dict[str, Callable[[Pixels], Pixels | bytes]] = {
    "JPEG 90": lambda rgb: cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes(),
    "A 1% resize": lambda rgb: cv2.resize(rgb, None, fx=0.99, fy=0.99, interpolation=cv2.INTER_AREA),
    "A mirror": lambda rgb: cv2.flip(rgb, 1),
}


def changes(model: Model, pixels: Pixels) -> list[bool]:
    def first(image: Pixels | bytes, mirrored: bool = False) -> NDArray[np.bool_]:
        masks = [
            cv2.resize(one.mask.view(np.uint8), (400, 300)) for one in model.rank_objects(image, top_k=1)
        ]
        return np.array(masks, bool).reshape(-1, 300, 400)[..., :: -1 if mirrored else 1]

    before = first(pixels)
    after = [first(change(pixels), name == "A mirror") for name, change in CHANGES.items()]
    return [len(one) != len(before) or bool((mask_iou(before, one) < MATCH_IOU).any()) for one in after]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=HERE / "results", help="folder for the report")
    args = parser.parse_args()
    samples, rows = read_dataset(args.data, "val"), []
    for preset in open_bundle().presets:
        model = Model(preset, "cpu")
        shares = np.mean([changes(model, model.load(sample.image).pixels) for sample in samples], axis=0)
        rows.append([f"`{preset}`", *(f"{share:.0%}" for share in shares)])
    text = f"Of {len(samples)} val photos of {args.data.name}, those whose first mask moves to an IoU under 0.5.\n\n"
    text += markdown(["Preset", *CHANGES], rows)
    (args.out / "steadiness.md").write_text(text)
    print(text)


if __name__ == "__main__":
    main()
