"""Decides which box of a frame continues which track."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

SLACK = 0.01
"""Added around every box, as a share of the frame, so that small and thin objects can move."""

SLACK_PER_SECOND = 0.15
"""Added for each second since a track was last seen."""

OTHER_LABEL = 0.5
"""Weight of a pair whose labels differ: a car may turn into a truck, if nothing else fits."""

LEAST_OVERLAP = 0.2


def match(
    expected: NDArray[np.float64],
    unseen_for: NDArray[np.float64],
    found: NDArray[np.float64],
    same_label: NDArray[np.bool_],
) -> dict[int, int]:
    """Pairs boxes by their overlap after padding both, best pair first.

    Args:
        expected: (T, 4) xyxy in shares of the frame, where each track should be now.
        unseen_for: (T,) seconds since each track was last seen.
        found: (N, 4) xyxy, this frame's boxes.
        same_label: (T, N).

    Returns:
        The index of its track for each index of a found box that has one.
    """
    slack = (SLACK + SLACK_PER_SECOND * unseen_for)[:, None, None]
    old, new = expected[:, None], found[None]
    shared = np.minimum(old[..., 2:], new[..., 2:]) - np.maximum(old[..., :2], new[..., :2]) + 2 * slack
    both = shared.clip(min=0).prod(axis=-1)
    old_area, new_area = ((box[..., 2:] - box[..., :2] + 2 * slack).prod(axis=-1) for box in (old, new))
    overlap = both / (old_area + new_area - both) * np.where(same_label, 1, OTHER_LABEL)
    # More padding means more overlap, which must not favour a lost track over one that was just seen.
    preference = overlap / (1 + unseen_for[:, None])

    tracks, boxes = np.nonzero(overlap >= LEAST_OVERLAP)
    pairs: dict[int, int] = {}
    for best in np.argsort(-preference[tracks, boxes], kind="stable"):
        if boxes[best] not in pairs and tracks[best] not in pairs.values():
            pairs[int(boxes[best])] = int(tracks[best])
    return pairs
