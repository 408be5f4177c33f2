"""Decides which box of a frame continues which track."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

SLACK = 0.01
"""Added around every box, as a share of the frame, so that small and thin objects can move."""

SLACK_PER_SECOND = 0.15
"""Added for each second since a track was last seen."""

LEAST_OVERLAP = 0.15


def match(
    expected: NDArray[np.float64],
    unseen_for: NDArray[np.float64],
    found: NDArray[np.float64],
    likeness: NDArray[np.float64],
) -> dict[int, int]:
    """Pairs boxes by their overlap after padding both, best pair first.

    Args:
        expected: (T, 4) xyxy in shares of the frame, where each track should be now.
        unseen_for: (T,) seconds since each track was last seen.
        found: (N, 4) xyxy, this frame's boxes.
        likeness: (T, N), 0..1, what else speaks for a pair. It chooses among pairs that overlap enough.

    Returns:
        The index of its track for each index of a found box that has one.
    """
    slack = (SLACK + SLACK_PER_SECOND * unseen_for)[:, None, None]
    old, new = expected[:, None], found[None]
    shared = np.minimum(old[..., 2:], new[..., 2:]) - np.maximum(old[..., :2], new[..., :2]) + 2 * slack
    both = shared.clip(min=0).prod(axis=-1)
    old_area, new_area = ((box[..., 2:] - box[..., :2] + 2 * slack).prod(axis=-1) for box in (old, new))
    overlap = both / (old_area + new_area - both)
    # More padding means more overlap, which must not favour a lost track over one that was just seen.
    preference = overlap * likeness / (1 + unseen_for[:, None])

    tracks, boxes = np.nonzero(overlap >= LEAST_OVERLAP)
    order = np.argsort(-preference[tracks, boxes], kind="stable")
    pairs: dict[int, int] = {}
    for track, box in zip(tracks[order].tolist(), boxes[order].tolist(), strict=True):
        if box not in pairs and track not in pairs.values():
            pairs[box] = track
    return pairs
