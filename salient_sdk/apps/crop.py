"""Chooses what to keep when a photo has to change its proportions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from salient_sdk.apps.interest import GRID, Interest, Span, grown
from salient_sdk.errors import SalientError
from salient_sdk.images.geometry import Box, Size

# Worths and costs are in units of attention: all of an image's is worth 1.

OBJECT_WORTH = 0.02
"""Of keeping the first object whole."""

HEAD_WORTH = 0.1
"""Of keeping its head whole, if it is a person."""

CENTRING = 0.015
"""The cost of having what is kept at the edge of the frame and not in its middle."""

CUT_OBJECT, CUT_TEXT, CUT_HEAD = 0.015, 0.03, 0.03
"""What a crop gives up to avoid cutting through one of these."""

CUT_FACE, NO_FACE = 1.0, 4.0
"""No amount of attention makes up for a sliced face, or for keeping none."""

GRAZE = 0.06
"""Cutting off less than this share costs less, which matters in a crowd, where every window cuts someone."""

MARGINS, PORTRAIT = (0.08, 0.08, 0.08), (0.35, 0.22, 0.55)
"""The room beside, above and below an object, and a head, in a zoomed crop, as shares of its size."""

LOOSENESS = 0.3
"""The cost of doubling a zoomed crop, or of moving it by its own size."""


def largest_crop(interest: Interest, aspect: float) -> Box:
    """The best place for the largest box of `aspect`."""
    windows, scores = _slide(interest, aspect, 4 * GRID + 1)
    if interest.wanted_faces:
        scores -= NO_FACE * (_shares(windows, interest.wanted_faces).max(axis=1) < 1)
    return _box(windows[scores.argmax()])


def crop_worth(interest: Interest, aspect: float, count: int) -> NDArray[np.float64]:
    """What the largest box of `aspect` is worth at `count` even steps from one end of the image to the other."""
    return _slide(interest, aspect, count)[1]


def _slide(interest: Interest, aspect: float, count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    size = _largest(interest.size, aspect)
    axis = int(size[0] == interest.size[0])
    extent, length = interest.size[axis], size[axis]
    starts = np.linspace(0, extent - length, count).round()
    ends = starts + length
    windows = np.tile(np.array([0, 0, *size], float), (len(starts), 1))
    windows[:, axis], windows[:, axis + 2] = starts, ends
    edges = np.linspace(0, extent, GRID + 1)

    def within(values: NDArray[np.float64]) -> NDArray[np.float64]:
        total = np.concatenate([[0], np.cumsum(values)])
        return np.interp(ends, edges, total) - np.interp(starts, edges, total)

    profile = interest.density.sum(axis=axis)
    worth = within(profile)
    moment = within(profile * (edges[:-1] + edges[1:]) / 2)
    for subject in interest.subjects:
        # An object that is cut wherever the window lies leaves it to attention to say where.
        fits = subject.box[axis + 2] - subject.box[axis] <= length
        for span, weight in ((subject.box, OBJECT_WORTH * fits), (subject.head, HEAD_WORTH)):
            if span:
                low, high = span[axis], span[axis + 2]
                first, last = np.maximum(starts, low), np.minimum(ends, high)
                # Half of an object is worth much less than half of the whole.
                kept = weight * subject.weight * ((last - first).clip(0) / min(high - low, length)) ** 4
                worth += kept
                moment += kept * (first + last) / 2
    off_centre = np.abs(moment - worth * (starts + ends) / 2) / (length / 2)
    # With nothing to go by, the middle wins.
    score = worth - CENTRING * off_centre - 1e-6 * np.abs(starts + ends - extent) / extent
    return windows, score - _cuts(interest, windows)


def zoomed_crop(interest: Interest, aspect: float) -> Box:
    """A tight box of `aspect` around the first object, or around the head and shoulders of a person."""
    most = _largest(interest.size, aspect)
    if not interest.subjects:
        return largest_crop(interest, aspect)
    first = interest.subjects[0]
    core = first.head or first.box
    x0, y0, x1, y1 = grown(core, interest.size, *(PORTRAIT if first.head else MARGINS))
    scale = max((x1 - x0) / most[0], (y1 - y0) / most[1])
    if core[2] - core[0] > most[0] or core[3] - core[1] > most[1]:
        return largest_crop(interest.steered(1), aspect)
    # Looser and shifted frames compete with the ideal one, in case that cuts through a neighbour.
    shifts = np.linspace(-0.3, 0.3, 13)
    growth, across, down = (grid.ravel() for grid in np.meshgrid(1.12 ** np.arange(-1, 6), shifts, shifts))
    short = np.argmin(most)
    least = np.ceil(np.minimum(scale * growth, 1) * most[short])
    sizes = np.outer(least / most[short], most).round()
    offsets = np.column_stack([across, down])
    corners = (((x0 + x1) / 2, (y0 + y1) / 2) + (offsets - 0.5) * sizes).round()
    # Every candidate holds the object, and lies in the image.
    corners = corners.clip(np.ceil(core[2:]) - sizes, np.floor(core[:2])).clip(0, interest.size - sizes)
    windows = np.hstack([corners, corners + sizes])
    cost = LOOSENESS * (np.abs(np.log2(growth)) + np.abs(offsets).sum(axis=1)) + _cuts(interest, windows)
    cost += NO_FACE * (1 - _shares(windows, [core])[:, 0] > 1e-9)
    return _box(windows[cost.argmin()])


def _largest(size: Size, aspect: float) -> Size:
    if not (isinstance(aspect, Real) and 0 < float(aspect) < math.inf):
        raise SalientError(f"Expected a positive aspect (width over height) such as 16 / 9, got {aspect!r}.")
    width, height = size
    if width > height * aspect:
        return max(round(height * float(aspect)), 1), height
    return width, min(max(round(width / float(aspect)), 1), height)


def _cuts(interest: Interest, windows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The cost of what each of the windows (M, 4) cuts through, though it would fit."""
    sizes = windows[:, None, 2:] - windows[:, None, :2]
    cost = np.zeros(len(windows))
    for spans, weight in (
        ([subject.box for subject in interest.subjects], CUT_OBJECT),
        (interest.text, CUT_TEXT),
        (interest.heads, CUT_HEAD),
        (interest.faces, CUT_FACE),
    ):
        if spans:
            boxes, shares = np.array(spans), _shares(windows, spans)
            fits = (boxes[:, 2:] - boxes[:, :2] <= sizes).all(axis=2)
            cost += weight * (fits * (np.minimum(shares, 1 - shares) / GRAZE).clip(0, 1)).sum(axis=1)
    return cost


def _shares(windows: NDArray[np.float64], spans: Sequence[Span]) -> NDArray[np.float64]:
    """(M, N), how much of each span lies in each window."""
    boxes = np.array(spans)
    sides = np.minimum(windows[:, None, 2:], boxes[:, 2:]) - np.maximum(windows[:, None, :2], boxes[:, :2])
    return (sides.clip(0) / (boxes[:, 2:] - boxes[:, :2])).prod(axis=2)


def _box(window: NDArray[np.float64]) -> Box:
    x0, y0, x1, y1 = map(int, window)
    return x0, y0, x1, y1
