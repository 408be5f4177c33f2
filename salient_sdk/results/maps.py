"""The maps that cover a whole image, from the network or from a saved result."""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate
from typing import Protocol, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import ModelError, SalientError
from salient_sdk.images.geometry import Box, Size, pixel_box, slices
from salient_sdk.images.patch import Patch
from salient_sdk.prediction import Prediction
from salient_sdk.results.lifting import Lifter
from salient_sdk.results.masks import LiftedMask, MaskSource, StoredMask
from salient_sdk.results.rle import Runs

T = TypeVar("T")

GAZE_SIDE = 64


def required(output: T | None, name: str) -> T:
    """An output that the caller cannot do without."""
    if output is None:
        raise ModelError(f"This bundle has no {name} output in this preset. Use one whose recipe trains it.")
    return output


class Maps(Protocol):
    """None stands for an output that the bundle lacks."""

    foreground: MaskSource | None
    faces: list[Box] | None

    def probability(self) -> NDArray[np.float32] | None: ...

    def attention(self) -> NDArray[np.float32] | None:
        """On the network's grid."""
        ...

    def levels(self) -> list[Patch] | None:
        """For each region level from 1 up, the pixels at that level or above."""
        ...

    def gaze(self) -> NDArray[np.float32] | None:
        """Attention on a coarse grid, or the nearest thing to it, for choosing crops."""
        ...

    def context(self) -> tuple[NDArray[np.uint8] | None, NDArray[np.uint8] | None, tuple[str, ...]]: ...


class LiftedMaps:
    """Maps from the network's grids."""

    def __init__(self, lifter: Lifter, prediction: Prediction, restrict_regions: bool) -> None:
        self._lifter = lifter
        self._grids = replace(
            prediction, instances=None, restriction=prediction.restriction if restrict_regions else None
        )
        saliency = prediction.saliency
        self.foreground: MaskSource | None = (
            None if saliency is None else LiftedMask(lifter, saliency, lifter.whole)
        )
        faces = prediction.faces
        self.faces = None if faces is None else [pixel_box(face, lifter.size) for face in faces]

    def probability(self) -> NDArray[np.float32] | None:
        return None if self._grids.saliency is None else self._lifter.probability(self._grids.saliency)

    def attention(self) -> NDArray[np.float32] | None:
        return self._grids.attention

    def levels(self) -> list[Patch] | None:
        logits, restriction = self._grids.regions, self._grids.restriction
        if logits is None:
            return None
        margins = [logits[level:].max(axis=0) - logits[:level].max(axis=0) for level in range(1, len(logits))]
        if restriction is not None:
            # He and Pugeault, section III-D: what the two-level head finds not salient drops to level 0.
            allowed = cv2.resize(restriction, logits.shape[:0:-1])
            margins = [np.minimum(margin, allowed) for margin in margins]
        return [Patch.pack(*self._lifter.smooth_mask(margin)) for margin in margins]

    def gaze(self) -> NDArray[np.float32] | None:
        grids = self._grids
        if grids.attention is not None:
            return grids.attention
        if grids.regions is not None:
            return grids.regions.argmax(axis=0).astype(np.float32)
        return None if grids.saliency is None else (grids.saliency > 0).astype(np.float32)

    def context(self) -> tuple[NDArray[np.uint8] | None, NDArray[np.uint8] | None, tuple[str, ...]]:
        things, stuff = (
            None
            if grid is None
            else np.asarray(
                cv2.resize(grid, self._lifter.size, interpolation=cv2.INTER_NEAREST_EXACT), np.uint8
            )
            for grid in (self._grids.things, self._grids.stuff)
        )
        return things, stuff, self._grids.thing_labels


class StoredMaps:
    """Maps that were read back from JSON, which holds only the binary ones."""

    def __init__(
        self, size: Size, foreground: Runs | None, regions: list[Runs] | None, faces: list[Box] | None
    ) -> None:
        self._size = size
        self._regions = regions
        self.foreground: MaskSource | None = (
            None if foreground is None else StoredMask(foreground, (0, 0, *size))
        )
        self.faces = faces

    def probability(self) -> NDArray[np.float32] | None:
        raise _not_stored("probability")

    def attention(self) -> NDArray[np.float32] | None:
        raise _not_stored("attention")

    def levels(self) -> list[Patch] | None:
        if self._regions is None:
            return None
        whole = (0, 0, *self._size)
        levels = (np.frombuffer(region.patch(whole).bits, np.uint8) for region in self._regions[:0:-1])
        nested: list[NDArray[np.uint8]] = list(accumulate(levels, np.bitwise_or))
        return [Patch(whole, bits.tobytes()) for bits in nested[::-1]]

    def gaze(self) -> NDArray[np.float32] | None:
        if self._regions is None:
            return None
        levels = np.zeros((GAZE_SIDE, GAZE_SIDE), np.float32)
        for level, region in enumerate(self._regions):
            levels[region.sample(GAZE_SIDE)] = level
        return np.square(levels)

    def context(self) -> tuple[NDArray[np.uint8] | None, NDArray[np.uint8] | None, tuple[str, ...]]:
        raise _not_stored("context")


def level_map(levels: list[Patch], size: Size) -> NDArray[np.uint8]:
    """The region level of each pixel."""
    result = np.zeros(size[::-1], np.uint8)
    for patch in levels:
        result[slices(patch.box)] += patch.unpack().view(np.uint8)
    return result


def _not_stored(name: str) -> SalientError:
    return SalientError(f"A result loaded from JSON has no {name} map. Analyze the image again.")
