"""The forms in which `salient infer` gives the result for an image."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.outputs import OutputFolder
from salient_sdk.cli.run import model_key
from salient_sdk.cli.saving import encode
from salient_sdk.cli.terminal import print_table, printable
from salient_sdk.model import Model
from salient_sdk.results import Scene

OVERLAY_SIDE = 2048
"""The overlay is for looking at. The maps keep the image's size."""

COLUMNS = ("rank", "label", "score", "confidence", "salient", "box (x0, y0, x1, y1)")
Table = tuple[str, list[tuple[object, ...]]]


def _json(scene: Scene) -> bytes:
    return json.dumps(scene.to_dict(), separators=(",", ":")).encode() + b"\n"


def _png(values: NDArray[np.uint8]) -> bytes:
    # Its run-length default suits flat maps, and is several times faster than Pillow's.
    return cv2.imencode(".png", values)[1].tobytes()


def _regions(scene: Scene) -> bytes:
    """The pixels are the levels themselves, and a palette makes them visible."""
    image = Image.fromarray(scene.segmentation.regions)
    image.putpalette(bytes(255 - 255 // 2**level for level in range(16) for _ in "rgb"))
    return encode(image, ".png")


FILES: dict[str, tuple[str | None, Callable[[Scene], bytes]]] = {
    ".overlay.jpg": (None, lambda scene: encode(scene.plot(max_side=OVERLAY_SIDE), ".jpg")),
    ".ranks.png": ("masks", lambda scene: _png(scene.ranking.rank_map)),
    ".mask.png": ("saliency", lambda scene: _png(scene.segmentation.mask * np.uint8(255))),
    ".regions.png": ("regions", _regions),
    ".json": (None, _json),
}
"""For each suffix, the network output that the file needs, and its content. The JSON is written last."""


class Reporter:
    """Analyses images with `options`. With a `folder`, every form is read from the results kept there."""

    def __init__(self, model: Model, options: dict[str, Any], folder: OutputFolder | None) -> None:
        self._model = model
        self._options = options
        self._folder = folder
        self._outputs = model.bundle.preset(model.preset).outputs
        self._settings = [model_key(model), options]

    def save(self, item: Input) -> Path:
        """Brings the files of `item` up to date, and gives the JSON file."""
        assert self._folder is not None
        suffixes = [suffix for suffix, (needs, _) in FILES.items() if needs in (None, *self._outputs)]

        def contents() -> list[bytes]:
            scene = self._analyze(item)
            return [FILES[suffix][1](scene) for suffix in suffixes]

        return self._folder.update(item, suffixes, self._settings, contents)[-1]

    def json_line(self, item: Input) -> str:
        return (self.save(item).read_bytes() if self._folder else _json(self._analyze(item))).decode()

    def table(self, item: Input) -> Table:
        scene = Scene.from_dict(json.loads(self.json_line(item))) if self._folder else self._analyze(item)
        title = f"{printable(item.path)} ({scene.width}x{scene.height})"
        if self._folder and "masks" not in self._outputs:
            return title, []
        return title, [
            (
                obj.rank,
                obj.label or "(unknown)",
                f"{obj.score:.2f}",
                f"{obj.confidence:.2f}",
                "yes" if obj.salient else "no",
                ", ".join(map(str, obj.box)),
            )
            for obj in scene.ranking
        ]

    @staticmethod
    def print_line(line: str) -> None:
        print(line, end="", flush=True)

    @staticmethod
    def print_table(table: Table) -> None:
        title, rows = table
        print(title if rows else f"{title}: no objects")
        if rows:
            print_table(COLUMNS, rows)
        print(flush=True)

    def _analyze(self, item: Input) -> Scene:
        return self._model.analyze(item.source(), **self._options)
