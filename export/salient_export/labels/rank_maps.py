"""Grey rank maps, to and from objects."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from salient_export.data import masks
from salient_export.data.sample import Annotation, Sample
from salient_sdk.results.ranking import RANK_GREYS

MOST_GREYS = 32
"""A map with more greys than this is continuous, and does not tell its objects apart."""


def ranked_objects(sample: Sample) -> list[Annotation]:
    """The objects of ranks 1 to 5, the most salient first."""
    ranked = [one for one in sample.annotations or () if one.rank and one.rank <= len(RANK_GREYS)]
    return sorted(ranked, key=lambda one: one.rank or 0)


def paint_rank_map(sample: Sample) -> NDArray[np.uint8]:
    """uint8 (H, W) with each ranked object in its grey. Where two overlap, the smaller shows."""
    rank_map = np.zeros((sample.height, sample.width), np.uint8)
    for one in sorted(ranked_objects(sample), key=lambda one: -masks.area(one.rle)):
        rank_map[masks.decode(one)] = RANK_GREYS[(one.rank or 0) - 1]
    return rank_map


def split_rank_map(rank_map: NDArray[np.uint8]) -> NDArray[np.bool_] | None:
    """A mask for each grey above 0, the brightest first: bool (N, H, W). None for a continuous map."""
    greys = np.flatnonzero(np.bincount(rank_map.ravel())[1:])[::-1] + 1
    return rank_map == greys[:, None, None] if len(greys) <= MOST_GREYS else None
