"""All teachers at work on one photo."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_export.data import Sample, masks
from salient_export.data.model_labels import ModelLabels
from salient_export.labels.density import density_map
from salient_export.teachers import merging
from salient_export.teachers.shapes import Mask, Shape, union
from salient_sdk.images import load_image
from salient_sdk.preprocess import resize

if TYPE_CHECKING:
    from salient_sdk import Model

LONGER_SIDE = 640
SURE = 0.9
"""An object of less confidence is left in doubt, for a preset whose own threshold is one half."""


class Names(Protocol):
    def is_misnamed(self, pixels: NDArray[np.uint8], shape: Shape) -> bool: ...


class Outlines(Protocol):
    def objects_at(self, pixels: NDArray[np.uint8], points: NDArray[np.floating]) -> list[Mask]: ...

    def redrawn(self, pixels: NDArray[np.uint8], masks: Sequence[Mask]) -> list[Mask]: ...


class Panel:
    """A preset for COCO's objects and the maps, a check of its names, and perhaps a segmenter for the rest."""

    def __init__(
        self, model: Model, names: Names, segmenter: Outlines | None, threshold: float = 0.5
    ) -> None:
        self._sure = SURE * min(2 * threshold, 1)
        self._model, self._names, self._segmenter = model, names, segmenter
        self.teachers = [model.preset, "classifier", *(["segmenter"] if segmenter else [])]

    def label(self, sample: Sample) -> ModelLabels:
        """What the sample's own labels leave open."""
        scale = min(LONGER_SIDE / max(sample.width, sample.height), 1)
        size = max(round(sample.width * scale), 1), max(round(sample.height * scale), 1)
        pixels = resize(load_image(sample.image).pixels, size)
        scene = self._model.analyze(pixels, top_k=None)

        drawn = [
            Shape(_scaled(masks.decode(one), size), one.label, one.crowd) for one in sample.annotations or ()
        ]
        taken = union((shape for shape in drawn if not shape.is_backdrop), size[::-1])
        shapes = [Shape(one.mask, one.label, one.confidence < self._sure) for one in scene.ranking]
        shapes = [shape for shape in shapes if _adds_to(shape, drawn, taken)]
        if sample.salient_mask is not None and not drawn:
            shapes = merging.fitted_to_salient(shapes, _scaled(masks.read_binary(sample.salient_mask), size))
        else:
            shapes = self._with_finer_outlines(pixels, shapes)
        gaze = _gaze(sample, size)
        attention = scene.segmentation.attention if gaze is None else gaze
        shapes = self._with_what_else_is_seen(
            pixels, attention, drawn, shapes, sample.salient_mask is not None
        )
        shapes = [
            replace(shape, label=None)
            if not shape.doubtful and self._names.is_misnamed(pixels, shape)
            else shape
            for shape in shapes
        ]
        whole = sample.width, sample.height
        return ModelLabels(
            self.teachers,
            [(_scaled(shape.mask, whole), shape.label, shape.doubtful) for shape in shapes],
            None if sample.salient_mask else scene.segmentation.probability,
            attention if gaze is None else None,
        )

    def _with_finer_outlines(self, pixels: NDArray[np.uint8], shapes: list[Shape]) -> list[Shape]:
        named = [i for i, one in enumerate(shapes) if one.label and one.area and not one.doubtful]
        if self._segmenter is None or not named:
            return shapes
        finer = dict(
            zip(named, self._segmenter.redrawn(pixels, [shapes[i].mask for i in named]), strict=True)
        )
        return [replace(one, mask=finer.get(i, one.mask)) for i, one in enumerate(shapes)]

    def _with_what_else_is_seen(
        self,
        pixels: NDArray[np.uint8],
        attention: NDArray[np.float32],
        drawn: list[Shape],
        shapes: list[Shape],
        exact: bool,
    ) -> list[Shape]:
        """Unless the shapes are `exact`, one without a name is a salient blob, and may be several objects."""
        if self._segmenter is None:
            peaks = merging.unexplained_peaks(attention, drawn + shapes)
            return shapes + merging.doubts_at(peaks, attention.shape)
        blobs = [shape for shape in shapes if not (exact or shape.label or shape.doubtful)]
        shapes = [shape for shape in shapes if exact or shape.label or shape.doubtful]
        peaks = merging.unexplained_peaks(attention, drawn + shapes)
        found = self._segmenter.objects_at(pixels, peaks) if len(peaks) else []
        covered = union(map(Shape, found), attention.shape)
        shapes += [blob for blob in blobs if blob.share_in(covered) < 0.6]
        return shapes + merging.new_objects(found, drawn + shapes)


def _adds_to(shape: Shape, drawn: list[Shape], taken: Mask) -> bool:
    twin = any(one.label == shape.label and shape.share_in(one.mask) > 0.3 for one in drawn)
    return not twin and shape.share_in(taken) < merging.EXPLAINED


def _gaze(sample: Sample, size: tuple[int, int]) -> NDArray[np.float32] | None:
    if sample.fixations is not None:
        xy = sample.fixations.xy * (size[0] / sample.width)
        return density_map(xy, *size, sigma=0.018 * max(size))
    if sample.attention is None:
        return None
    density = cv2.resize(masks.read_grey(sample.attention).astype(np.float32), size)
    return np.asarray(density / max(density.max(), 1), np.float32)


def _scaled(mask: Mask, size: tuple[int, int]) -> NDArray[Any]:
    return cv2.resize(mask.view(np.uint8) * np.uint8(255), size) > 127
