"""One ranked object."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_sdk.apps.cutout import Colour, cut_out
from salient_sdk.apps.plot import notebook_picture
from salient_sdk.depth import Intrinsics, object_position
from salient_sdk.images.geometry import Box
from salient_sdk.lazy import lazy
from salient_sdk.results import rle
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.masks import MaskSource


@dataclass(frozen=True, eq=False, repr=False)
class RankedObject:
    """An object and its place in the order of attention. Coordinates are pixels of the upright image.

    Attributes:
        rank: 1 for the object that draws most attention. Never tied.
        score: 0..1, falls with rank.
        label: The class name, or None for an object outside the known classes.
        confidence: 0..1, that it is an object.
        box: x0, y0, x1, y1, ends exclusive. It holds the whole mask.
        salient: Whether it belongs to the salient foreground.
        track_id: The same from frame to frame of a video. None for a still image.
    """

    rank: int
    score: float
    label: str | None
    confidence: float
    box: Box
    salient: bool
    _canvas: Canvas
    _mask: MaskSource
    track_id: int | None = field(default=None, kw_only=True)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """bool (H, W), a new array on each access. It is not empty and overlaps no other object's."""
        return self._mask.patch().expand(self._canvas.size)

    @property
    def box_mask(self) -> NDArray[np.bool_]:
        """The part of `mask` inside `box`, which is cheaper on a large image."""
        return self._mask.patch().unpack()

    @property
    def rle(self) -> dict[str, Any]:
        """The mask as COCO's compressed run-length encoding."""
        return rle.encode(self._mask.patch(), self._canvas.size)

    @lazy
    def area(self) -> int:
        """The number of pixels in the mask."""
        return self._mask.patch().area()

    @lazy
    def centroid(self) -> tuple[float, float]:
        """The mean (x, y) of the mask's pixels. It may lie outside the mask."""
        return self._mask.patch().centroid()

    @lazy
    def anchor(self) -> tuple[int, int]:
        """A pixel (x, y) well inside the mask, to point at or to put a label on."""
        return self._mask.patch().anchor()

    @property
    def polygons(self) -> list[NDArray[np.int32]]:
        """The outer outline of each part of the mask, largest first, as (N, 2) of x, y."""
        return self._mask.patch().polygons()

    def cutout(self, background: Colour | None = None, *, trim: bool = False) -> Image.Image:
        """The object and what belongs to it: RGBA, or RGB on a `background` colour. `trim` crops to it."""
        return cut_out(self._canvas.photo(), *self._mask.matte(), background, trim)

    def position(self, depth: NDArray[Any], intrinsics: Intrinsics) -> tuple[float, float, float] | None:
        """x, y, z in metres in the camera's optical frame, or None where `depth` has too little of it."""
        return object_position(self._mask.patch(), self._canvas.size, depth, intrinsics)

    def to_dict(self) -> dict[str, Any]:
        """The object as it stands in the JSON of a scene."""
        return {
            "rank": self.rank,
            "score": self.score,
            "label": self.label,
            "confidence": self.confidence,
            "box": list(self.box),
            "salient": self.salient,
            "track_id": self.track_id,
            "area": self.area,
            "centroid": [round(value, 2) for value in self.centroid],
            "anchor": list(self.anchor),
            "polygons": [polygon.tolist() for polygon in self.polygons],
            "mask": self.rle,
        }

    def __repr__(self) -> str:
        track = "" if self.track_id is None else f", track_id={self.track_id}"
        return (
            f"RankedObject(rank={self.rank}, label={self.label!r}, score={self.score:.2f}, "
            f"confidence={self.confidence:.2f}, box={self.box}, salient={self.salient}{track})"
        )

    def _repr_png_(self) -> bytes | None:
        return notebook_picture(self._canvas.picture, [self])
