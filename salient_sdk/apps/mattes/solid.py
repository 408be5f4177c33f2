"""Decides what is in a cut-out and what is not."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.apps import edges
from salient_sdk.apps.mattes.shapes import Mask, dilated, holes, means, opened, parts_of, percent
from salient_sdk.images.geometry import scaled
from salient_sdk.preprocess import resize

DOUBT = 2.0
"""The network is unsure between minus and plus this logit."""

COLOUR = 0.5
"""The weight of a doubtful part's colours beside its logits."""

EDGES = 0.5
"""The weight of the guided filter's evidence."""

SMALL, TINY = 0.05, 0.003
"""Shares of the largest part. A small part must be sure to stay, and a tiny one goes."""

SURE = 3.0
"""A mean logit beyond this settles a small part or a hole."""


def solid_mask(logits: NDArray[np.float32], guide: NDArray[np.uint8]) -> Mask:
    """From logits (h, w) and RGB (h, w, 3), a mask without specks, pinholes or half-kept parts."""
    if logits.max() <= 0:
        return np.zeros(logits.shape, np.bool_)
    size = (logits.shape[1], logits.shape[0])
    small = scaled(size, edges.GUIDE_PIXELS)
    planes = edges.fit(np.asarray(cv2.resize(logits, small)), resize(guide, small))
    following = logits + EDGES * edges.apply(np.stack([cv2.resize(plane, size) for plane in planes]), guide)
    likeness = _likeness(logits, guide)

    # Every outline has a band of doubt. What is twice as wide is a part, and goes one way as a whole.
    parts, areas = parts_of(opened(np.abs(logits) < DOUBT, max(0.8 * percent(logits), _band_width(logits))))
    votes = np.sign(means(logits + COLOUR * likeness, parts, areas)).astype(np.float32)
    votes[0] = 0
    mask = following + 1.5 * DOUBT * edges.box_mean(votes[parts], max(round(0.4 * percent(logits)), 1)) > 0
    if not mask.any():
        mask = logits > 0

    parts, areas = parts_of(mask)
    shares = areas / areas[1:].max()
    mask &= ((shares >= SMALL) | ((shares >= TINY) & (means(logits, parts, areas) > SURE)))[parts]

    # A hole is real if the network is sure of it, or the background shows through it.
    parts, areas = parts_of(holes(mask))
    real = (means(logits, parts, areas) < -SURE) | (means(likeness, parts, areas) < 0)
    real &= areas > percent(logits) ** 2 / 2
    real[0] = True
    return mask | ~real[parts]


def _band_width(logits: NDArray[np.float32]) -> float:
    """How wide the doubt along the outline usually is, in pixels."""
    inside = logits > 0
    slopes = np.hypot(
        *(cv2.Sobel(logits, -1, *axes, scale=1 / 8)[inside & dilated(~inside)] for axes in ((1, 0), (0, 1)))
    )
    return min(2 * DOUBT / max(float(np.median(slopes)) if slopes.size else 0, 1e-3), 8 * percent(logits))


def _likeness(logits: NDArray[np.float32], guide: NDArray[np.uint8]) -> NDArray[np.float32]:
    """For each pixel, the log odds that its colour is the sure foreground's and not the nearby background's."""
    coarse = (guide >> 4).astype(np.intp)
    bins = (coarse[..., 0] << 8) | (coarse[..., 1] << 4) | coarse[..., 2]
    side = 2 * round(10 * percent(logits)) + 1
    near = cv2.dilate((logits > 0).view(np.uint8), np.ones((side, side), np.uint8)).view(np.bool_)
    front, back = (
        np.bincount(bins[where], minlength=4096) / max(int(np.count_nonzero(where)), 1) + 1e-4
        for where in (logits > DOUBT, near & (logits < -DOUBT))
    )
    return np.log(front / back).clip(-SURE, SURE).astype(np.float32)[bins]
