"""The salient foreground and the maps of attention."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_sdk.apps.cutout import Colour, cut_out
from salient_sdk.apps.plot import notebook_picture
from salient_sdk.lazy import LazyAttributes, lazy
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.maps import Maps, level_map, required
from salient_sdk.results.ranking import Ranking


@dataclass(frozen=True, eq=False)
class Context:
    """The semantic maps of the context heads. A map that the bundle lacks raises `ModelError`.

    Attributes:
        thing_labels: The name of each index in `things`.
    """

    _things: NDArray[np.uint8] | None
    _stuff: NDArray[np.uint8] | None
    thing_labels: tuple[str, ...]

    @property
    def things(self) -> NDArray[np.uint8]:
        """uint8 (H, W) indices into `thing_labels`; 0 is no thing."""
        return required(self._things, "things")

    @property
    def stuff(self) -> NDArray[np.uint8]:
        """uint8 (H, W) indices of the stuff classes that the bundle was trained on; 0 is no stuff."""
        return required(self._stuff, "stuff")


class Segmentation(LazyAttributes):
    """Maps of the upright image's size, each worked out on first use.

    One that the bundle lacks raises `ModelError`.
    """

    def __init__(self, canvas: Canvas, maps: Maps, ranking: Ranking | None) -> None:
        self._canvas = canvas
        self._maps = maps
        self._ranking = ranking
        self.width, self.height = canvas.size

    @lazy
    def probability(self) -> NDArray[np.float32]:
        """float32 (H, W), 0..1, that a pixel is salient foreground; never stretched to fill the range."""
        return required(self._maps.probability(), "salient mask")

    @lazy
    def mask(self) -> NDArray[np.bool_]:
        """bool (H, W), where `probability` is above one half."""
        return required(self._maps.foreground, "salient mask").patch().unpack()

    @lazy
    def regions(self) -> NDArray[np.uint8]:
        """uint8 (H, W) levels of attention: 0 low, 1 medium, 2 high."""
        return level_map(required(self._maps.levels(), "regions"), self._canvas.size)

    @lazy
    def attention(self) -> NDArray[np.float32]:
        """float32 (H, W), 0..1, proportional to the expected density of fixations."""
        return np.asarray(cv2.resize(required(self._maps.attention(), "attention"), self._canvas.size))

    @lazy
    def context(self) -> Context:
        """Maps of things and stuff."""
        things, stuff, labels = self._maps.context()
        required(stuff if things is None else things, "context")
        return Context(things, stuff, labels)

    @property
    def objects(self) -> Ranking:
        """The salient objects of the ranking, with the same masks and ranks."""
        return Ranking(self._canvas, (obj for obj in required(self._ranking, "objects") if obj.salient))

    def cutout(self, background: Colour | None = None, *, trim: bool = False) -> Image.Image:
        """The foreground with soft edges: RGBA, or RGB on a `background` colour. `trim` crops to it."""
        matte = required(self._maps.foreground, "salient mask").matte()
        return cut_out(self._canvas.photo(), *matte, background, trim)

    def __repr__(self) -> str:
        labels = "" if self._ranking is None else f", objects={[obj.label for obj in self.objects]}"
        return f"Segmentation({self.width}x{self.height}{labels})"

    def _repr_png_(self) -> bytes | None:
        foreground = None if self._maps.foreground is None else self._maps.foreground.patch()
        objects = () if self._ranking is None else self.objects
        return notebook_picture(self._canvas.picture, objects, self._maps.levels(), foreground)
