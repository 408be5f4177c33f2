"""What a method gave for one image, in the form that the scorers read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_export.data import DataError, Sample, masks
from salient_export.data.files import list_files
from salient_export.data.sample import Box
from salient_export.labels.rank_maps import split_rank_map
from salient_sdk.options import Options
from salient_sdk.results import build_scene

if TYPE_CHECKING:
    from salient_sdk import Model

TOP_K = 20
"""The most objects that any figure reads. A shorter ranking is the start of a longer one."""


@dataclass(frozen=True)
class Found:
    """One predicted object. Its mask is expanded only if a scorer asks."""

    box: Box
    mask: Callable[[], NDArray[np.bool_]]
    confidence: float
    salient: bool
    label: str | None = None


@dataclass(frozen=True)
class Output:
    """None stands for what the method does not give.

    Attributes:
        objects: The most salient first.
        maps: Makers of those full-size maps that it has: `rank_map`, `probability`, `cutout`,
            `attention`, `regions` and `restricted_regions`.
        levels: Of the regions.
        every_object: Whether `objects` is meant to hold those that are not salient, too.
        faces: Boxes (N, 4) in pixels.
    """

    objects: tuple[Found, ...] | None
    maps: dict[str, Callable[[], NDArray[Any]]]
    levels: int = 0
    every_object: bool = True
    faces: NDArray[Any] | None = None

    def masks(self, sample: Sample, count: int) -> NDArray[np.bool_]:
        """The masks of the first `count` objects, bool (N, H, W)."""
        found = [one.mask() for one in (self.objects or ())[:count]]
        return np.array(found, bool).reshape(-1, sample.height, sample.width)


Method = Callable[[Sample], Output]


def from_model(model: Model) -> Method:
    """The results that `model.analyze` gives, with and without region restriction, from one pass."""

    def run(sample: Sample) -> Output:
        picture = model.load(sample.image)
        prediction = model.predict(picture)
        scene = build_scene(picture, prediction, Options(top_k=TOP_K))
        unrestricted = build_scene(
            picture, replace(prediction, instances=None), Options(restrict_regions=False)
        )
        objects = None
        maps: dict[str, Callable[[], NDArray[Any]]] = {}
        if prediction.instances is not None:
            objects = tuple(
                Found(one.box, partial(getattr, one, "mask"), one.confidence, one.salient, one.label)
                for one in scene.ranking
            )
            maps["rank_map"] = lambda: scene.ranking.rank_map
        if prediction.saliency is not None:
            maps["probability"] = lambda: scene.segmentation.probability
            maps["cutout"] = lambda: np.asarray(scene.cutout().getchannel("A"))
        if prediction.attention is not None:
            maps["attention"] = lambda: scene.segmentation.attention
        if prediction.regions is not None:
            maps["regions"] = lambda: unrestricted.segmentation.regions
            if prediction.restriction is not None:
                maps["restricted_regions"] = lambda: scene.segmentation.regions
        levels = 0 if prediction.regions is None else len(prediction.regions)
        faces = None if prediction.faces is None else np.array(scene.faces).reshape(-1, 4)
        return Output(objects, maps, levels, faces=faces)

    return run


def from_rank_maps(folder: Path) -> Method:
    """Another method's grey maps, named as the images. Each grey is an object; brighter ranks higher."""
    files = list_files(folder)

    def run(sample: Sample) -> Output:
        if sample.id not in files:
            raise DataError(
                f"{folder} has no {sample.id}.png. Where a method found nothing, give a black map."
            )
        size = sample.width, sample.height
        grey = np.asarray(
            cv2.resize(masks.read_grey(files[sample.id]), size, interpolation=cv2.INTER_NEAREST_EXACT),
            np.uint8,
        )
        shapes = split_rank_map(grey)
        objects = None
        if shapes is not None:
            objects = tuple(
                Found(masks.bounds(masks.encode(mask)), mask.view, float(grey[mask][0]) / 255, True)
                for mask in shapes
            )
        return Output(objects, {"rank_map": lambda: grey}, every_object=False)

    return run
