"""Everything that one pass says about an image."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_sdk.apps.attention import attention_share
from salient_sdk.apps.crop import crop_worth, largest_crop, zoomed_crop
from salient_sdk.apps.cutout import Colour
from salient_sdk.apps.interest import Interest, find_interest
from salient_sdk.apps.plot import heatmap, notebook_picture, plot
from salient_sdk.apps.text_lines import text_lines
from salient_sdk.apps.thumbnail import thumbnail
from salient_sdk.images import MAX_PIXELS, ImageSource
from salient_sdk.images.geometry import Box
from salient_sdk.lazy import LazyAttributes, lazy
from salient_sdk.results import storage
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.maps import Maps, required
from salient_sdk.results.objects import RankedObject
from salient_sdk.results.ranking import Ranking
from salient_sdk.results.segmentation import Segmentation


class Scene(LazyAttributes):
    """The ranking and the segmentation of one image, and what apps make of them.

    Attributes:
        source: The file's name, if it has one.
        first_frame_only: Whether the file has more frames or pages than this one.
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
        *,
        steered: bool = False,
    ) -> None:
        self._canvas = canvas
        self._ranking = None if objects is None else Ranking(canvas, objects)
        self._maps = maps
        self._steered = steered
        self._focal_point: tuple[float, float] | None = None
        self.source = canvas.source
        self.first_frame_only = canvas.first_frame_only
        self.width, self.height = canvas.size
        self.segmentation = Segmentation(canvas, maps, self._ranking)
        self.timings = timings
        self.timestamp = timestamp
        self.frame = frame

    @property
    def ranking(self) -> Ranking:
        """The objects, most salient first."""
        return required(self._ranking, "objects")

    @property
    def faces(self) -> list[Box]:
        """The box of each face, largest first."""
        return list(required(self._maps.faces, "faces"))

    @lazy
    def image(self) -> NDArray[np.uint8]:
        """uint8 (H, W, 3) RGB, upright. It is a copy: drawing on it changes no result."""
        return self._canvas.photo().pixels.copy()

    @property
    def focal_point(self) -> tuple[float, float]:
        """The point to keep in view, as shares (x, y) of the width and height."""
        return self._focal_point or self._interest.focal_point()

    def crop(self, aspect: float, *, zoom: bool = False) -> Box:
        """The largest box of `aspect` (width over height), placed to keep what people look at.

        With `zoom`, a tight box around the first object, or around a person's head and shoulders.
        """
        return (zoomed_crop if zoom else largest_crop)(self._interest, aspect)

    def thumbnail(self, size: tuple[int, int], *, zoom: bool = False) -> Image.Image:
        """The best crop, scaled to exactly `size` (width, height)."""
        return thumbnail(self._canvas.photo(), partial(self.crop, zoom=zoom), size)

    def attention_share(self, areas: Any) -> NDArray[np.float64]:
        """(N,), the share of all gaze that falls in each area.

        Args:
            areas: Boxes (N, 4) of x0, y0, x1, y1 in pixels, masks (N, H, W), or a `supervision.Detections`,
                whose masks count if it has them.
        """
        return attention_share(required(self._maps.attention(), "attention"), self._canvas.size, areas)

    def heatmap(self, *, max_side: int | None = None) -> Image.Image:
        """The attention in colour, over the photo."""
        return heatmap(self._canvas.photo(), required(self._maps.attention(), "attention"), max_side)

    def cutout(self, background: Colour | None = None, *, trim: bool = False) -> Image.Image:
        """See `Segmentation.cutout`."""
        return self.segmentation.cutout(background, trim=trim)

    def plot(self, *, regions: bool = True, max_side: int | None = None) -> Image.Image:
        """The photo with each object's outline, rank and name, and the regions of attention."""
        levels = self._maps.levels() if regions else None
        return plot(self._canvas.photo(), self._ranking or (), levels, max_side=max_side)

    @property
    def preview(self) -> NDArray[np.uint8] | None:
        """The photo as the network got it, at any scale and not to be changed. Trackers look for cuts in it."""
        return self._canvas.picture.preview if self._canvas.picture else None

    def crop_worth(self, aspect: float, count: int) -> NDArray[np.float64]:
        """What the largest crop is worth at `count` even steps along its free axis, for a video's camera."""
        return crop_worth(self._interest, aspect, count)

    def reranked(
        self,
        order: Sequence[tuple[RankedObject, float, int | None]],
        *,
        timestamp: float | None,
        frame: int | None = None,
        steered: bool = False,
    ) -> Scene:
        """This scene with the given (object, score, track id) as its ranking. Trackers call it.

        `steered` says that the objects were chosen by name, so that crops go to them.
        """
        objects = [
            replace(obj, rank=rank, score=float(score), track_id=None if track is None else int(track))
            for rank, (obj, score, track) in enumerate(order, 1)
        ]
        timestamp = None if timestamp is None else float(timestamp)
        return Scene(
            self._canvas,
            objects,
            self._maps,
            self.timings,
            timestamp,
            frame,
            steered=steered or self._steered,
        )

    def to_dict(self) -> dict[str, Any]:
        """The scene as plain data for `json.dumps`. It holds no pixels."""
        return {
            "schema": storage.SCHEMA,
            "source": self.source,
            "first_frame_only": self.first_frame_only,
            "width": self.width,
            "height": self.height,
            "timestamp": self.timestamp,
            "frame": self.frame,
            "focal_point": list(self.focal_point),
            "steered": self._steered,
            "objects": None if self._ranking is None else [obj.to_dict() for obj in self._ranking],
            **storage.write_maps(self._maps, self._canvas.size),
        }

    @classmethod
    def from_dict(
        cls, data: Mapping[str, Any], image: ImageSource | None = None, *, max_pixels: int = MAX_PIXELS
    ) -> Scene:
        """Loads what `to_dict` gave. With the `image`, plots, thumbnails and cut-outs work too."""
        with storage.reading(data) as fields:
            canvas = storage.read_canvas(fields, image, max_pixels)
            scene = cls(
                canvas,
                storage.read_objects(fields, canvas),
                storage.read_maps(fields, canvas.size, max_pixels),
                {},
                fields.number("timestamp") if fields.has("timestamp") else None,
                fields.optional("frame", int),
                steered=bool(fields.optional("steered", bool)),
            )
            scene._focal_point = fields.point("focal_point")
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
        size, picture = self._canvas.size, self._canvas.picture
        objects = [(obj.box, obj.label) for obj in self._ranking or ()]
        find_text = partial(text_lines, picture.preview, size) if picture else list
        interest = find_interest(size, self._maps.gaze(), objects, self._maps.faces or (), find_text)
        return interest.steered() if self._steered else interest

    def __repr__(self) -> str:
        labels = "" if self._ranking is None else f", ranking={[obj.label for obj in self._ranking]}"
        frame = "" if self.frame is None else f", frame={self.frame}"
        return f"Scene({self.width}x{self.height}, source={self.source!r}{frame}{labels})"

    def _repr_png_(self) -> bytes | None:
        return notebook_picture(self._canvas.picture, self._ranking or (), self._maps.levels())
