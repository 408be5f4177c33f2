"""Reads the DAVIS clips: a folder for each, with `images` and the `masks` of its one subject."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

RATE = 24


@dataclass(frozen=True)
class Clip:
    name: str
    images: list[Path]

    def frames(self) -> list[tuple[Path, float]]:
        return [(image, index / RATE) for index, image in enumerate(self.images)]

    def masks(self) -> Iterator[NDArray[np.bool_]]:
        for image in self.images:
            yield np.asarray(Image.open(image.parents[1] / "masks" / f"{image.stem}.png")) > 0


def read_clips(folder: Path) -> list[Clip]:
    clips = [Clip(path.parent.name, sorted(path.iterdir())) for path in sorted(folder.glob("*/images"))]
    if not clips:
        raise SystemExit(f"{folder} has no CLIP/images")
    return clips
