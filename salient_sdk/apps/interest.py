"""What matters in a photo, for choosing crops: attention, objects, faces and text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.images.geometry import Box, Size, cells, slices
from salient_sdk.lazy import lazy

Span = tuple[float, float, float, float]
"""A box in fractions of pixels."""

GRID = 128
"""Crops are chosen on a square grid of this side, stretched over the image."""

DECAY = 0.3
"""What is left of an object's weight with each rank."""

SMALL_FACE = 0.04
"""A face under this share of the height is part of the background, and does not bind a crop."""

HAIR = (0.15, 0.3, 0.08)
"""What a head adds beside, above and below its face, as shares of the face's size."""

ELSEWHERE = 0.1
"""What attention off the objects still counts, when the caller asked for those objects."""


@dataclass(frozen=True)
class Subject:
    """A ranked object. Only a person has a head."""

    box: Box
    weight: float
    head: Span | None


@dataclass(frozen=True, eq=False)
class Interest:
    """What a crop should keep, and what it should not cut.

    Attributes:
        density: (GRID, GRID), the attention, which sums to 1 unless there is none.
        subjects: The most salient first.
        faces: Those that are large enough to matter.
        heads: Around every face, and where a person without one probably has it.
        wanted_faces: A crop keeps at least one of these.
    """

    size: Size
    density: NDArray[np.float64]
    subjects: Sequence[Subject]
    faces: Sequence[Box]
    heads: Sequence[Span]
    wanted_faces: Sequence[Box]
    find_text: Callable[[], Sequence[Span]]

    @lazy
    def text(self) -> Sequence[Span]:
        """Lines of text. The focal point has no need of them."""
        return self.find_text()

    def focal_point(self) -> tuple[float, float]:
        """The densest attention on the first object, or anywhere if there is none."""
        x, y = _peak(self.density, self.subjects[0].box if self.subjects else (0, 0, *self.size), self.size)
        return round(x / self.size[0], 4), round(y / self.size[1], 4)

    def steered(self, count: int | None = None) -> Interest:
        """With the attention moved onto the first `count` subjects, however little they draw."""
        subjects = self.subjects[:count]
        if not subjects:
            return self
        density = ELSEWHERE * self.density
        for subject in subjects:
            window = slices(cells(subject.box, self.size, density.shape))
            own = self.density[window] + 1e-9
            density[window] += subject.weight * own / own.sum()
        wanted = [face for face in self.faces if any(s.head and _holds(s.head, face) for s in subjects)]
        return replace(self, density=density / density.sum(), subjects=subjects, wanted_faces=wanted)


def find_interest(
    size: Size,
    gaze: NDArray[np.float32] | None,
    objects: Sequence[tuple[Box, str | None]],
    faces: Sequence[Box],
    find_text: Callable[[], Sequence[Span]],
) -> Interest:
    """From a grid of attention, the ranked objects' boxes and names, and the faces. It reads no mask."""
    density = np.zeros((GRID, GRID)) if gaze is None else cv2.resize(gaze, (GRID, GRID)).astype(np.float64)
    density /= max(density.sum(), 1e-12)
    heads = [grown(face, size, *HAIR) for face in faces]
    subjects = []
    for index, (box, label) in enumerate(objects):
        head = None
        if label == "person":
            face = _face_of(box, faces)
            head = grown(face, size, *HAIR) if face else _likely_head(box, density, size)
            heads += [] if face else [head]
        subjects.append(Subject(box, DECAY**index, head))
    large = [face for face in faces if face[3] - face[1] >= SMALL_FACE * size[1]]
    return Interest(size, density, subjects, large, heads, large, find_text)


def grown(span: Span, size: Size, beside: float, above: float, below: float) -> Span:
    """A box with margins, given as shares of its own size, as far as the image goes."""
    x0, y0, x1, y1 = span
    width, height = x1 - x0, y1 - y0
    return (
        max(x0 - beside * width, 0),
        max(y0 - above * height, 0),
        min(x1 + beside * width, size[0]),
        min(y1 + below * height, size[1]),
    )


def _holds(span: Span, face: Box) -> bool:
    return span[0] <= (face[0] + face[2]) / 2 <= span[2] and span[1] <= (face[1] + face[3]) / 2 <= span[3]


def _face_of(person: Box, faces: Sequence[Box]) -> Box | None:
    """Others' faces may lie in a person's box. Their own is large, and near the middle of its top."""

    def distance(face: Box) -> float:
        aside = abs(face[0] + face[2] - person[0] - person[2]) / 2
        return (aside / 2 + abs(face[1] - person[1])) / (face[3] - face[1])

    return min((face for face in faces if _holds(person, face)), key=distance, default=None)


def _likely_head(box: Box, density: NDArray[np.float64], size: Size) -> Span:
    """From the top of a person's box to past the face, which draws the gaze."""
    x0, y0, x1, y1 = box
    x, y = _peak(density, (x0, y0, x1, y0 + max((y1 - y0) // 2, 1)), size)
    side = max(min(1.6 * (y - y0), x1 - x0), (y1 - y0) / 8, 1)
    return max(x - side / 2, x0), max(y0 - side / 10, 0), min(x + side / 2, x1), min(y0 + side, size[1])


def _peak(density: NDArray[np.float64], box: Box, size: Size) -> tuple[float, float]:
    """The middle of the densest attention inside a box, in pixels."""
    window = cells(box, size, density.shape)
    values = density[slices(window)]
    # The middle of the summit is steadier than its highest cell, and is the box's middle on flat ground.
    _, parts, _, middles = cv2.connectedComponentsWithStats((values >= 0.7 * values.max()).view(np.uint8))
    column, row = middles[int(parts.flat[values.argmax()])]
    x, y = (window[0] + column + 0.5) * size[0] / GRID, (window[1] + row + 0.5) * size[1] / GRID
    return float(np.clip(x, box[0], box[2])), float(np.clip(y, box[1], box[3]))
