"""Objects in the order in which they draw attention."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_sdk.apps.plot import notebook_picture, plot
from salient_sdk.images.geometry import slices
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.conversions import to_coco, to_supervision
from salient_sdk.results.objects import RankedObject

RANK_GREYS = (255, 229, 204, 178, 153)
"""The grey of ranks 1 to 5 in the ASSR data set."""


class Ranking(Sequence[RankedObject]):
    """A sequence of objects, most salient first. A slice is a `Ranking` whose objects keep their ranks."""

    def __init__(self, canvas: Canvas, objects: Iterable[RankedObject]) -> None:
        self._canvas = canvas
        self._objects = tuple(objects)
        self.width, self.height = canvas.size

    @overload
    def __getitem__(self, index: int) -> RankedObject: ...

    @overload
    def __getitem__(self, index: slice) -> Ranking: ...

    def __getitem__(self, index: int | slice) -> RankedObject | Ranking:
        if isinstance(index, slice):
            return Ranking(self._canvas, self._objects[index])
        return self._objects[index]

    def __len__(self) -> int:
        return len(self._objects)

    def __iter__(self) -> Iterator[RankedObject]:
        return iter(self._objects)

    @property
    def rank_map(self) -> NDArray[np.uint8]:
        """uint8 (H, W), new on each access: ranks 1 to 5 are 255, 229, 204, 178 and 153, all else 0."""
        result = np.zeros((self.height, self.width), np.uint8)
        for obj in self:
            if obj.rank <= len(RANK_GREYS):
                result[slices(obj.box)] += obj.box_mask.view(np.uint8) * np.uint8(RANK_GREYS[obj.rank - 1])
        return result

    def plot(self, *, max_side: int | None = None) -> Image.Image:
        """The photo with each object's outline, rank and name."""
        return plot(self._canvas.photo(), self, max_side=max_side)

    def to_supervision(self) -> Any:
        """A `supervision.Detections` in rank order. It needs the supervision package."""
        return to_supervision(self, self._canvas.size)

    def to_coco(
        self, image_id: int | str, category_ids: Mapping[str, int] | None = None
    ) -> list[dict[str, Any]]:
        """Rows of a COCO results file. `category_ids` defaults to COCO's; any other label gets id 0."""
        return to_coco(self, image_id, category_ids)

    def __repr__(self) -> str:
        rows = "".join(f"\n  {obj!r}," for obj in self)
        return (
            f"Ranking({self.width}x{self.height}, [{rows}\n])"
            if rows
            else f"Ranking({self.width}x{self.height}, [])"
        )

    def _repr_png_(self) -> bytes | None:
        return notebook_picture(self._canvas.picture, self)
