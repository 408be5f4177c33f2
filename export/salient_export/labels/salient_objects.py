"""Which objects are salient, by how many observers looked at them (Siris 2022, eq. 7.1)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from salient_export.data.sample import Fixations
from salient_export.labels.ranks import observers_of, pixels_of

VIEWING_MS = 3000
LARGEST_SHARE = 0.6
BACKGROUND_CLASSES = ("bed", "bench", "couch", "dining table")
"""The thesis names the bench and the table; beds and couches carry other objects in the same way."""


def salient_objects(
    fixations: Fixations, masks: NDArray[np.bool_], background: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whether more than half of the observers fixated each of `masks` (N, H, W) in the first three seconds.

    Objects marked in `background` (N,), and those over 60% of the image, are never salient. Fixations without
    times all count.
    """
    _, height, width = masks.shape
    observers = observers_of(fixations, "Labelling salient objects")
    rows, columns = pixels_of(fixations.xy, width, height)
    held = masks[:, rows, columns]
    if fixations.onset_ms is not None:
        held &= ~(fixations.onset_ms > VIEWING_MS)
    votes = np.array([len(np.unique(observers[inside])) for inside in held])
    large = np.array([np.count_nonzero(mask) > LARGEST_SHARE * mask.size for mask in masks], bool)
    return (2 * votes > len(np.unique(observers))) & ~large & ~background
