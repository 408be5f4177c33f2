"""Finds the cuts between shots, from each frame and those before it."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

WIDTH, HEIGHT = 48, 32
"""Frames are compared at this size, whatever their proportions."""

BLOCK_WIDTH, BLOCK_HEIGHT = 12, 8

REACH = 10
"""How far a block may have moved, in pixels of the small frame."""

LEAST_CHANGE = 0.45
"""How much a cut changes the picture, as a share of its contrast. A flash changes it less."""

UNEXPLAINED = (0.25, 0.4)
"""How much of that no movement may explain: below the first there is no cut, above the second there is."""

SUDDEN = 2.5
"""In between, a cut leaves so many times more unexplained than the frames before it. A whip pan does not."""

FLAT = 10.0
"""Grey levels that are added to a frame's contrast, so that the noise of a blank one is no change."""

Small = NDArray[np.float32]


class Cuts:
    """A cut is a sudden change of most of the picture that neither movement nor exposure explains."""

    def __init__(self) -> None:
        self._before: tuple[Small, Small] | None = None
        self._usual = 0.0

    def starts_shot(self, image: NDArray[np.uint8]) -> bool:
        """Whether a cut lies between the last image and this one, uint8 (H, W, 3) of any size."""
        before, now = self._before, _small(image)
        self._before = now
        if before is None:
            return False
        # Evening out the exposure hides a flash, but spreads one object's arrival over the whole frame.
        change = min(_change_in_place(old, new) for old, new in zip(before, now, strict=True))
        # Few frames get to the search for movement, which explains about half of a small change.
        unexplained = _change_after_moving(before[1], now[1]) if change > LEAST_CHANGE else change / 2
        least, most = UNEXPLAINED
        cut = unexplained > min(max(SUDDEN * self._usual, least), most)
        self._usual += 0.4 * (unexplained - self._usual)
        return cut


def _small(image: NDArray[np.uint8]) -> tuple[Small, Small]:
    """The frame at a fixed scale of brightness, and with its brightness and contrast evened out."""
    small = cv2.resize(image, (4 * WIDTH, 4 * HEIGHT))
    for factor in (2, 1):
        small = cv2.resize(small, (factor * WIDTH, factor * HEIGHT), interpolation=cv2.INTER_AREA)
    # Movement is searched in whole pixels, which a sharp picture would not forgive.
    values = cv2.GaussianBlur(small, (3, 3), 0).astype(np.float32)
    mean, spread = (value.item() for value in cv2.meanStdDev(small.reshape(-1)))
    return values / FLAT / 2, (values - mean) / (spread + FLAT)


def _change_in_place(old: Small, new: Small) -> float:
    """The median, over the blocks, of the root mean square difference."""
    grid = (WIDTH // BLOCK_WIDTH, HEIGHT // BLOCK_HEIGHT)
    blocks = cv2.resize(np.square(new - old), grid, interpolation=cv2.INTER_AREA).reshape(-1, 3)
    return _typical(blocks.sum(axis=1).tolist()) / 3**0.5


def _change_after_moving(old: Small, new: Small) -> float:
    """The same, with each block compared to the place nearby that is most like it."""
    least = []
    for y in range(0, HEIGHT, BLOCK_HEIGHT):
        for x in range(0, WIDTH, BLOCK_WIDTH):
            block = new[y : y + BLOCK_HEIGHT, x : x + BLOCK_WIDTH]
            near = old[
                max(y - REACH // 2, 0) : y + BLOCK_HEIGHT + REACH // 2,
                max(x - REACH, 0) : x + BLOCK_WIDTH + REACH,
            ]
            least.append(float(cv2.matchTemplate(near, block, cv2.TM_SQDIFF).min()) / block.size)
    return _typical(least)


def _typical(squares: list[float]) -> float:
    return float(max(sorted(squares)[len(squares) // 2], 0) ** 0.5)
