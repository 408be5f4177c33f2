"""The forms in which `salient infer` gives the result for an image."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_sdk.batch import Pipeline
from salient_sdk.cli.inputs import Input
from salient_sdk.cli.outputs import OutputFolder
from salient_sdk.cli.run import model_key
from salient_sdk.cli.terminal import print_table, printable
from salient_sdk.options import Options
from salient_sdk.products.arguments import Area
from salient_sdk.products.documents import area_shares, json_line, scene_document
from salient_sdk.products.pictures import VIEW_SIDE, encode
from salient_sdk.results import Scene

BOX = "box (x0, y0, x1, y1)"
OBJECT_COLUMNS = ("rank", "label", "score", "confidence", "salient", BOX)
AREA_COLUMNS = ("area", "attention", BOX)


class Table(NamedTuple):
    title: str
    objects: list[tuple[object, ...]]
    areas: list[tuple[object, ...]]


def _png(values: NDArray[np.uint8]) -> bytes:
    # Its run-length default suits flat maps, and is several times faster than Pillow's.
    return cv2.imencode(".png", values)[1].tobytes()


def _regions(scene: Scene) -> bytes:
    """The pixels are the levels themselves, and a palette makes them visible."""
    image = Image.fromarray(scene.segmentation.regions)
    image.putpalette(bytes(255 - 255 // 2**level for level in range(16) for _ in "rgb"))
    return encode(image, ".png")


PICTURES: dict[str, tuple[str | None, Callable[[Scene], bytes]]] = {
    ".overlay.jpg": (None, lambda scene: encode(scene.plot(max_side=VIEW_SIDE), ".jpg")),
    ".heatmap.jpg": ("attention", lambda scene: encode(scene.heatmap(max_side=VIEW_SIDE), ".jpg")),
    ".ranks.png": ("masks", lambda scene: _png(scene.ranking.rank_map)),
    ".mask.png": ("saliency", lambda scene: _png(scene.segmentation.mask * np.uint8(255))),
    ".regions.png": ("regions", _regions),
}
"""For each suffix, the network output that the file needs, and its content."""


class Reporter:
    """Analyses images with `options`. With a `folder`, every form is read from the results kept there."""

    def __init__(
        self, pipeline: Pipeline, options: Options, areas: Sequence[Area], folder: OutputFolder | None
    ) -> None:
        self._pipeline = pipeline
        self._options = options
        self._areas = areas
        self._folder = folder
        model = pipeline.model
        self._outputs = model.bundle.preset(model.preset).outputs
        self._settings = [model_key(model), options, areas]

    def save(self, item: Input) -> Path:
        """Brings the files of `item` up to date, and gives the JSON file, which is written last."""
        assert self._folder is not None
        suffixes = [suffix for suffix, (needs, _) in PICTURES.items() if needs in (None, *self._outputs)]

        def contents() -> list[bytes]:
            scene = self._analyze(item)
            return [*(PICTURES[suffix][1](scene) for suffix in suffixes), self._json(scene).encode()]

        return self._folder.update(item, [*suffixes, ".json"], self._settings, contents)[-1]

    def json_line(self, item: Input) -> str:
        if self._folder and self._folder.untouched(file := self.save(item)):
            return file.read_text()
        return self._json(self._analyze(item))

    def table(self, item: Input) -> Table:
        areas: list[dict[str, Any]]
        if self._folder:
            document = json.loads(self.json_line(item))
            scene, areas = Scene.from_dict(document), document.get("areas", [])
        else:
            scene = self._analyze(item)
            areas = area_shares(scene, self._areas)
        objects = () if (self._folder or areas) and "masks" not in self._outputs else scene.ranking
        return Table(
            f"{printable(item.path)} ({scene.width}x{scene.height})",
            [
                (
                    obj.rank,
                    obj.label or "(unknown)",
                    f"{obj.score:.2f}",
                    f"{obj.confidence:.2f}",
                    "yes" if obj.salient else "no",
                    ", ".join(map(str, obj.box)),
                )
                for obj in objects
            ],
            [(area["name"], f"{area['share']:.1%}", ", ".join(map(str, area["box"]))) for area in areas],
        )

    @staticmethod
    def print_table(table: Table) -> None:
        print(table.title if table.objects else f"{table.title}: no objects")
        for columns, rows in ((OBJECT_COLUMNS, table.objects), (AREA_COLUMNS, table.areas)):
            if rows:
                print_table(columns, rows)
        print(flush=True)

    def _analyze(self, item: Input) -> Scene:
        return self._pipeline.scene(item.source(), self._options)

    def _json(self, scene: Scene) -> str:
        return json_line(scene_document(scene, self._areas))
