"""The masks of an image's objects: disjoint, never empty, and worked out only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.apps.mattes import matte
from salient_sdk.apps.mattes.whole import whole_object
from salient_sdk.images.geometry import Box, Size, cells, overlap, pixel_box, slices
from salient_sdk.images.patch import Patch
from salient_sdk.prediction import Instance
from salient_sdk.results.lifting import Lifter
from salient_sdk.results.rle import Runs

Matte = tuple[NDArray[np.uint8], Box]


class MaskSource(Protocol):
    """Where a mask comes from: the network, or a saved result."""

    def patch(self) -> Patch: ...

    def matte(self) -> Matte:
        """The opacity of its cut-out, and the box that this covers."""
        ...


class StoredMask:
    """A mask that was read back from JSON. A few bytes can describe a huge one, so it stays encoded."""

    def __init__(self, runs: Runs, box: Box) -> None:
        self._runs = runs
        self._box = box

    def patch(self) -> Patch:
        return self._runs.patch(self._box)

    def matte(self) -> Matte:
        return np.asarray(cv2.GaussianBlur(self.patch().unpack() * np.uint8(255), (3, 3), 0)), self._box


class LiftedMask:
    """A mask from logits.

    Ranks are given before any mask exists, so each object is promised one pixel, its seed, that no other
    may take. Any other pixel that two objects claim goes to the one with the higher score.
    `whole` gives the logits and box of an object's cut-out; the salient foreground has none.
    """

    def __init__(
        self,
        lifter: Lifter,
        logits: NDArray[np.float32],
        box: Box,
        whole: Callable[[], tuple[NDArray[np.float32], Box]] | None = None,
    ) -> None:
        self.box = box
        self.seeds: list[tuple[int, int]] = []
        """The seeds of all of the image's objects. This one's is at `len(self.earlier)`."""
        self.earlier: Sequence[LiftedMask] = ()
        self._lifter = lifter
        self._logits = logits
        self._whole = whole
        self._patch: Patch | None = None

    def patch(self) -> Patch:
        if self._patch is None:
            inside = self._lifter.mask(self._logits, self.box)
            for other in self.earlier:
                if shared := overlap(self.box, other.box):
                    inside[slices(shared, self.box)] &= ~other.patch().unpack()[slices(shared, other.box)]
            x0, y0, x1, y1 = self.box
            for index, (x, y) in enumerate(self.seeds):
                if x0 <= x < x1 and y0 <= y < y1:
                    inside[y - y0, x - x0] = index == len(self.earlier)
            self._patch = Patch.pack(inside, self.box)
        return self._patch

    def matte(self) -> Matte:
        logits, box = self._whole() if self._whole else (self._logits, self.box)
        alpha = matte(logits, self._lifter.picture.pixels, box, products=self._whole is None)
        # A mask of a few pixels may be lost on the way, and a cut-out is empty only if its mask is.
        return (alpha, box) if alpha.any() else (self.patch().unpack() * np.uint8(255), self.box)


def lift_instances(
    lifter: Lifter, instances: Sequence[Instance], saliency: NDArray[np.float32] | None
) -> list[tuple[Instance, LiftedMask]]:
    """Pairs instances with their masks, leaving out those that cover no pixel of the photo."""
    lifted: list[tuple[Instance, LiftedMask]] = []
    seeds: list[tuple[int, int]] = []
    for index, instance in enumerate(instances):
        box = pixel_box(instance.box, lifter.size)
        seed = _seed(instance.logits, box, lifter.size)
        if seed is not None and seed not in seeds:
            whole = partial(whole_object, index, instances, saliency, lifter.size)
            mask = LiftedMask(lifter, instance.logits, box, whole)
            mask.seeds, mask.earlier = seeds, [earlier for _, earlier in lifted]
            seeds.append(seed)
            lifted.append((instance, mask))
    return lifted


def _seed(logits: NDArray[np.float32], box: Box, size: Size) -> tuple[int, int] | None:
    """The pixel of the box that is nearest to its strongest cell, if the mask holds it."""
    rows, columns = logits.shape
    window = cells(box, size, logits.shape)
    if size[0] < columns or size[1] < rows:
        # Cells are smaller than pixels here, and the strongest may fall between them.
        values = cv2.resize(logits, (min(size[0], columns), min(size[1], rows)))
        return _seed(np.asarray(values), box, size)
    column, row = cv2.minMaxLoc(logits[slices(window)])[3]
    x = min(max(int((window[0] + column + 0.5) * size[0] / columns), box[0]), box[2] - 1)
    y = min(max(int((window[1] + row + 0.5) * size[1] / rows), box[1]), box[3] - 1)
    centre = ((x + 0.5) * columns / size[0] - 0.5, (y + 0.5) * rows / size[1] - 0.5)
    return (x, y) if cv2.getRectSubPix(logits, (1, 1), centre)[0, 0] > 0 else None
