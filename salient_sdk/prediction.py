"""What the network says about one image, on its own grids, before anything is scaled to the photo.

Every grid covers the whole upright image, with pixel centres at half steps as in `cv2.resize`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Instance:
    """One object.

    Attributes:
        box: x0, y0, x1, y1 as shares of the width and height, 0..1.
        logits: float32 (h, w) over the whole image; the mask is where they are above 0, inside `box`.
            The logits of any two instances of an image sum to less than 0 everywhere, so masks stay
            disjoint under any linear filter or interpolation that keeps constants.
        label: The class name, or None for an object outside the known classes.
        confidence: 0..1, that it is an object.
        score: 0..1, how strongly it draws attention.
        salient: Whether it belongs to the salient foreground.
    """

    box: tuple[float, float, float, float]
    logits: NDArray[np.float32]
    label: str | None
    confidence: float
    score: float
    salient: bool


@dataclass(frozen=True)
class Prediction:
    """Every output for one image. None stands for an output that the bundle does not have.

    Attributes:
        instances: All objects, by strictly falling score.
        saliency: float32 (h, w) logits of the salient foreground.
        attention: float32 (h, w), 0..1, proportional to the density of fixations, 1 at its peak.
        regions: float32 (K, h, w) logits of the K saliency levels, lowest first.
        restriction: float32 (h, w) logits of the two-level head; regions are inhibited below 0.
        things: uint8 (h, w) indices into `thing_labels`; 0 is no thing.
        stuff: uint8 (h, w) indices of stuff classes; 0 is no stuff.
        thing_labels: The name of each index in `things`.
        faces: float32 (N, 4), x0, y0, x1, y1 in 0..1, the largest first.
    """

    instances: tuple[Instance, ...] | None = None
    saliency: NDArray[np.float32] | None = None
    attention: NDArray[np.float32] | None = None
    regions: NDArray[np.float32] | None = None
    restriction: NDArray[np.float32] | None = None
    things: NDArray[np.uint8] | None = None
    stuff: NDArray[np.uint8] | None = None
    thing_labels: tuple[str, ...] = ()
    faces: NDArray[np.float32] | None = None
