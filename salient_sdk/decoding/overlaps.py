"""Merges duplicate masks and shares out the pixels that several claim."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from salient_sdk.thresholds import Thresholds

LIMIT = 8.0
"""Logits are clipped to this, so that interpolation puts an edge where the network did."""

GAP = 0.01


def _shared_cells(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    """(N, N) cells that two masks share, with each mask's area on the diagonal."""
    # Bit counts rather than a matrix product: BLAS threads would spin against the network's.
    bits = np.packbits(logits.reshape(len(logits), logits.shape[1] * logits.shape[2]) > 0, axis=1)
    masks = [int.from_bytes(row.tobytes(), "little") for row in bits]
    counts = [[(mask & other).bit_count() for other in masks] for mask in masks]
    return np.array(counts, np.float32).reshape(len(masks), len(masks))


def distinct(
    logits: NDArray[np.float32], classes: NDArray[np.int32], thresholds: Thresholds
) -> NDArray[np.intp]:
    """The indices of the masks (N, h, w), given most confident first, that repeat no earlier one."""
    shared = _shared_cells(logits)
    area = shared.diagonal()
    iou = shared / np.maximum(area[:, None] + area - shared, 1)
    inside = shared / np.maximum(np.minimum(area[:, None], area), 1)
    same = (iou > thresholds.same_iou) | (
        (inside > thresholds.same_class_inside) & (classes[:, None] == classes)
    )
    same |= (shared > thresholds.part_inside * area[:, None]) & (classes[:, None] == 0)
    kept: list[int] = []
    for i, repeats in enumerate(same.tolist()):
        if area[i] and not any(repeats[earlier] for earlier in kept):
            kept.append(i)
    return np.array(kept, np.intp)


def separate(logits: NDArray[np.float32], on_top: float) -> None:
    """Lowers logits (N, h, w) in place until any two sum to less than 0 everywhere.

    A mask that lies mostly inside a larger one is on top of it: a cup on a table, a tie on a person.
    Elsewhere the surer mask wins.
    """
    if len(logits) < 2:
        return
    shared = _shared_cells(logits)
    area = shared.diagonal()
    for small, large in zip(
        *np.nonzero((shared > on_top * area[:, None]) & (area[:, None] < area)), strict=True
    ):
        np.minimum(logits[large], -logits[small], out=logits[large])

    best, second = logits[0].copy(), np.full_like(logits[0], -LIMIT)
    for layer in logits[1:]:
        np.maximum(second, np.minimum(best, layer), out=second)
        np.maximum(best, layer, out=best)
    # Half of the gap to the rival: that is the second for the best mask, and the best for every other.
    lead = np.maximum(logits, second)
    lead += logits
    lead -= best + second + 2 * GAP
    lead /= 2
    np.minimum(logits, lead, out=logits)
