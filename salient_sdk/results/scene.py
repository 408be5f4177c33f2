"""Everything that one pass says about an image."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from salient_sdk.lazy import LazyAttributes, lazy
from salient_sdk.results import storage
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.geometry import Box
from salient_sdk.results.maps import Maps, required
from salient_sdk.results.objects import RankedObject
from salient_sdk.results.ranking import Ranking
from salient_sdk.results.segmentation import Segmentation

if TYPE_CHECKING:
    from PIL import Image

    from salient_sdk.apps.crop import Interest
    from salient_sdk.apps.cutout import Colour
    from salient_sdk.images import ImageSource


class Scene(LazyAttributes):
    """The ranking and the segmentation of one image, and what apps make of them.

    Attributes:
        source: The file's name, if it has one.
        width, height: The size of the upright image.
        segmentation: The salient foreground, regions and attention.
        timings: Milliseconds spent in each stage.
        timestamp: Seconds into the video, or None.
        frame: The index of the video frame, or None.
    """

    def __init__(
        self,
        canvas: Canvas,
        objects: Iterable[RankedObject] | None,
        maps: Maps,
        timings: dict[str, float],
        timestamp: float | None = None,
        frame: int | None = None,
    ) -> None:
        self._canvas = canvas
        self._ranking = None if objects is None else Ranking(canvas, objects)
        self._maps = maps
        self._focal_point: tuple[float, float] | None = None
        self.source = canvas.source
        self.width, self.height = canvas.size
        self.segmentation = Segmentation(canvas, maps, self._ranking)
        self.timings = timings
        self.timestamp = timestamp
        self.frame = frame

    @property
    def ranking(self) -> Ranking:
        """The objects, most salient first."""
        return required(self._ranking, "objects")

    @lazy
    def image(self) -> NDArray[np.uint8]:
        """uint8 (H, W, 3) RGB, upright. It is a copy: drawing on it changes no result."""
        return self._canvas.photo().pixels.copy()

    @property
    def focal_point(self) -> tuple[float, float]:
        """The point to keep in view, as shares (x, y) of the width and height."""
        return self._focal_point or self._interest.focal_point()

    def crop(self, aspect: float) -> Box:
        """The largest box of `aspect` (width over height), placed to keep what people look at."""
        return self._interest.crop(aspect)

    def thumbnail(self, size: tuple[int, int]) -> Image.Image:
        """The best crop, scaled to exactly `size` (width, height)."""
        from salient_sdk.apps.thumbnail import thumbnail

        return thumbnail(self._canvas.photo(), self.crop, size)

    def cutout(self, background: Colour | None = None, *, trim: bool = False) -> Image.Image:
        """See `Segmentation.cutout`."""
        return self.segmentation.cutout(background, trim=trim)

    def plot(self, *, regions: bool = True, max_side: int | None = None) -> Image.Image:
        """The photo with each object's outline, rank and name, and the regions of attention."""
        from salient_sdk.apps.plot import plot

        levels = self._maps.levels() if regions else None
        return plot(self._canvas.photo(), self._ranking or (), levels, max_side=max_side)

    def reranked(
        self,
        order: Sequence[tuple[RankedObject, float, int | None]],
        *,
        timestamp: float | None,
        frame: int | None = None,
    ) -> Scene:
        """This scene with the given (object, score, track id) as its ranking. Trackers call it."""
        objects = [
            replace(obj, rank=rank, score=float(score), track_id=None if track is None else int(track))
            for rank, (obj, score, track) in enumerate(order, 1)
        ]
        timestamp = None if timestamp is None else float(timestamp)
        return Scene(self._canvas, objects, self._maps, self.timings, timestamp, frame)

    def to_dict(self) -> dict[str, Any]:
        """The scene as plain data for `json.dumps`. It holds no pixels."""
        return {
            "schema": storage.SCHEMA,
            "source": self.source,
            "width": self.width,
            "height": self.height,
            "timestamp": self.timestamp,
            "frame": self.frame,
            "focal_point": list(self.focal_point),
            "objects": None if self._ranking is None else [obj.to_dict() for obj in self._ranking],
            **storage.write_maps(self._maps, self._canvas.size),
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], image: ImageSource | None = None) -> Scene:
        """Loads what `to_dict` gave. With the `image`, plots, thumbnails and cut-outs work too."""
        with storage.reading(data):
            canvas = storage.read_canvas(data, image)
            objects, maps = storage.read_objects(data, canvas), storage.read_maps(data, canvas.size)
            scene = cls(canvas, objects, maps, {}, data["timestamp"], data["frame"])
            x, y = data["focal_point"]
            scene._focal_point = (float(x), float(y))
        return scene

    def to_supervision(self) -> Any:
        """See `Ranking.to_supervision`."""
        return self.ranking.to_supervision()

    def to_coco(
        self, image_id: int | str, category_ids: Mapping[str, int] | None = None
    ) -> list[dict[str, Any]]:
        """See `Ranking.to_coco`."""
        return self.ranking.to_coco(image_id, category_ids)

    @lazy
    def _interest(self) -> Interest:
        from salient_sdk.apps.crop import Interest

        return Interest(self._canvas.size, self._maps.gaze(), self._ranking or ())

    def __repr__(self) -> str:
        labels = "" if self._ranking is None else f", ranking={[obj.label for obj in self._ranking]}"
        frame = "" if self.frame is None else f", frame={self.frame}"
        return f"Scene({self.width}x{self.height}, source={self.source!r}{frame}{labels})"

    def _repr_png_(self) -> bytes | None:
        from salient_sdk.apps.plot import notebook_picture

        return notebook_picture(self._canvas.picture, self._ranking or (), self._maps.levels())
