"""Plans a crop's path through one shot: at rest where that costs little, else in a smooth pan.

As in AutoFlip, the whole shot is seen before the path is chosen. Here the path is the cheapest one through
a lattice of positions and times, where moving at all has a price.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

POSITIONS = 129
"""Places for the crop, from one end of the frame to the other."""

# Costs are in seconds for which all of the attention is outside the crop. Distances are in crop lengths.

DISTANCE_COST = 0.07
"""Of moving by one length at any speed. It keeps the camera still while the subject sways."""

SPEED_COST = 0.01
"""Of a second at one length a second, and four times that at twice the speed. It evens out a pan."""

ROOM = 0.08
"""The sigma by which worth is spread, so that a subject is not kept at the very edge of the crop."""

WORST = 1.0
"""The most that a second in one place can cost, so that one stray face cannot pull the camera away."""

EASING = 0.18
"""The sigma, in seconds, of the filter that makes a pan start and end gently."""

STEP = 1 / 60
"""Seconds between the points of the eased path."""


class Camera:
    """Takes what each position is worth at some moments of a shot, and keeps a byte for each of them.

    Args:
        travel: How far the crop can move, in its own lengths.
    """

    def __init__(self, travel: float) -> None:
        places = np.linspace(0, travel, POSITIONS)
        self._distances = np.abs(places[:, None] - places)
        self._spread = min(ROOM / max(places[1], 1e-9), POSITIONS)
        self._costs = np.zeros(POSITIONS)  # Of the cheapest path that ends at each position.
        self._loss = np.zeros(POSITIONS)
        self._times: list[float] = []
        self._origins = bytearray()  # For each moment but the first, where each of those paths was before.

    def see(self, time: float, worth: NDArray[np.float64]) -> None:
        """Adds `worth` (POSITIONS,), in shares of the attention, at a `time` later than the last."""
        loss = np.minimum(worth.max() - worth, WORST)
        loss = cv2.GaussianBlur(loss[None], (0, 1), self._spread, borderType=cv2.BORDER_REPLICATE)[0]
        if self._times:
            elapsed = time - self._times[-1]
            moves = DISTANCE_COST * self._distances + SPEED_COST / elapsed * self._distances**2
            paths = moves + (self._costs + self._loss * elapsed / 2)
            self._origins += paths.argmin(axis=1).astype(np.uint8).tobytes()
            self._costs = paths.min(axis=1) + loss * elapsed / 2
        self._loss = loss
        self._times.append(time)

    def path(self, times: NDArray[np.float64]) -> NDArray[np.float64]:
        """The position, 0..1, at each of `times`."""
        places = [int((self._costs if self._origins else self._loss).argmin())]
        for row in reversed(range(0, len(self._origins), POSITIONS)):
            places.append(self._origins[row + places[-1]])
        if len(set(places)) == 1:
            return np.full(len(times), places[0] / (POSITIONS - 1))
        first, last = self._times[0], self._times[-1]
        moments = np.linspace(first, last, round((last - first) / STEP) + 2)
        rough = np.interp(moments, self._times, places[::-1])
        reach = round(3 * EASING / STEP)
        # Continued in a straight line, so that a pan need not slow down at a cut.
        padded = np.pad(rough, reach, "reflect", reflect_type="odd")
        eased = np.convolve(padded, cv2.getGaussianKernel(2 * reach + 1, EASING / STEP).ravel(), "valid")
        # Rounding error must not flip a crop at rest between two pixels.
        return np.interp(times, moments, eased / (POSITIONS - 1)).round(9).clip(0, 1)
