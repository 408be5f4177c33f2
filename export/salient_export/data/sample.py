"""One image with whatever labels its data set has. Every reader gives these."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Annotation:
    """One labelled object.

    Attributes:
        box: x0, y0, x1, y1 in pixels.
        rle: The mask as compressed COCO RLE, of the image's size. Never empty.
        category: COCO's category id, or 0 where the class is unknown.
        crowd: Whether it covers a group of objects.
        rank: 1 for the most salient, 0 for unranked, None where the data set has no ranks.
        salient: None where the data set does not say.
        label: The data set's own name for the class, which need not be one of COCO's.
        model_labelled: Whether a network drew the mask.
    """

    box: Box
    rle: dict[str, Any]
    category: int = 0
    crowd: bool = False
    rank: int | None = None
    salient: bool | None = None
    label: str | None = None
    model_labelled: bool = False


@dataclass(frozen=True)
class Fixations:
    """Where observers looked in one image.

    Attributes:
        xy: float32 (N, 2) in pixels from 0, inside the image; sorted by observer, then by time, where known.
        observer: int32 (N,) from 0, or None where observers and order are unknown.
        onset_ms: float32 (N,) since the image appeared, or None.
    """

    xy: NDArray[np.float32]
    observer: NDArray[np.int32] | None = None
    onset_ms: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Sample:
    """One image. None stands for a kind of label that its data set lacks.

    Attributes:
        dataset: The name of the data set's folder.
        width, height: Of the upright image.
        salient_mask: An image that is bright on the salient objects.
        void: An image that is not 0 on pixels to ignore.
        things, stuff: Images of class indices, 0 for none and 255 to ignore.
        rank_map: An image with ranks 1 to 5 as the greys 255 to 153.
        reference_boxes: Up to five boxes, most salient first, to score a ranking against.
        reference_objects: Up to five objects of any class, likewise. Their masks may be of another size.
        attention: An image of the density of people's gaze.
        faces: Boxes in pixels.
        grades: An image of objects, each the brighter the more viewers chose it.
        alpha: An image of the subject's opacity.
        taught: Model-labelled objects, beside any `annotations`. A crowd among them is an area in doubt.
        taught_mask, taught_attention: Model-labelled maps, of any size.
    """

    dataset: str
    id: str
    image: Path
    width: int
    height: int
    annotations: tuple[Annotation, ...] | None = None
    fixations: Fixations | None = None
    salient_mask: Path | None = None
    void: Path | None = None
    things: Path | None = None
    stuff: Path | None = None
    rank_map: Path | None = None
    reference_boxes: tuple[Box, ...] | None = None
    reference_objects: tuple[Annotation, ...] | None = None
    attention: Path | None = None
    faces: tuple[Box, ...] | None = None
    grades: Path | None = None
    alpha: Path | None = None
    taught: tuple[Annotation, ...] | None = None
    taught_mask: Path | None = None
    taught_attention: Path | None = None

    @property
    def labelled(self) -> bool:
        """Whether it has a label of any kind."""
        return any(getattr(self, field.name) is not None for field in fields(self) if field.default is None)

    def without_model_labels(self) -> Sample:
        """As it was before the teachers saw it."""
        return replace(self, taught=None, taught_mask=None, taught_attention=None)

    @property
    def model_labelled(self) -> bool:
        """Whether a network drew its objects."""
        return any(one.model_labelled for one in self.annotations or ())
