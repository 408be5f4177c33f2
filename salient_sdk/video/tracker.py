"""Gives objects lasting ids and keeps near-ties from swapping ranks on every frame."""

from __future__ import annotations

import itertools
import math
import numbers
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import SalientError
from salient_sdk.options import Options
from salient_sdk.video.cuts import Cuts
from salient_sdk.video.matching import match
from salient_sdk.video.naming import Vote
from salient_sdk.video.sources import ASSUMED_RATE

if TYPE_CHECKING:
    from salient_sdk.results import RankedObject, Scene

SMOOTHING = 0.5
"""The default time constant of scores, in seconds."""

MARGIN = 0.15
"""How much higher, relatively, a smoothed score must be to overtake another."""

OUTRIGHT = 1.7
"""So many times the leader's score takes first place at once. Less must last for the time constant."""

OTHER_NAME = 0.8
"""The weight of a pair of track and object whose names differ."""

NEWBORN, COMING_OF_AGE = 0.4, 0.5
"""The weight of a new track's claim to an object, and the seconds over which it approaches 1."""

VELOCITY_SMOOTHING = 0.3
"""Seconds."""


@dataclass(eq=False)
class _Track:
    id: int
    box: NDArray[np.float64]
    vote: Vote
    score: float
    own_score: float = 0.0  # The last frame's, before smoothing.
    seen_for: float = 0.0
    unseen_for: float = 0.0
    velocity: NDArray[np.float64] = field(default_factory=lambda: np.zeros(2))


class Tracker:
    """Follows the objects of one camera. It counts in seconds, so it acts alike at any frame rate.

    Give it scenes made with `top_k=None` and no `labels`, and let it do the filtering: an object that it
    does not see while it is out of the top few, or misnamed, comes back under a new id.

    Args:
        smoothing: The time constant of scores, in seconds. 0 keeps each frame's own scores and order.
        top_k: The most objects to return; None for all.
        labels: The names to return; None for all. A track's name is a vote over its life.
        memory: How many seconds an object may be hidden and keep its id.
    """

    def __init__(
        self,
        *,
        smoothing: float = SMOOTHING,
        top_k: int | None = None,
        labels: Collection[str | None] | None = None,
        memory: float = 1.0,
    ) -> None:
        for name, seconds in (("smoothing", smoothing), ("memory", memory)):
            if not (isinstance(seconds, numbers.Real) and 0 <= seconds < math.inf):
                raise SalientError(f"expected {name} in seconds, 0 or more, got {seconds!r}")
        self.labels = Options(top_k=top_k, labels=labels).labels
        self.smoothing, self.top_k, self.memory = smoothing, top_k, memory
        self._beaten_for = 0.0
        self._cuts = Cuts()
        self._ids = itertools.count(1)
        self._tracks: list[_Track] = []  # In rank order, hidden objects included.
        self._time: float | None = None

    def update(self, scene: Scene, timestamp: float | None = None, *, frame: int | None = None) -> Scene:
        """Returns `scene` with track ids and voted names, and with smoothed scores and ranks.

        Args:
            scene: The next frame's result; it is not changed.
            timestamp: When the frame was taken, in seconds on any clock. None stands for now.
            frame: An index to record in the result.
        """
        timestamp = time.monotonic() if timestamp is None else timestamp
        elapsed = self._advance(timestamp)
        if scene.preview is not None and self._cuts.starts_shot(scene.preview):
            self._tracks.clear()
        seen = self._follow(scene, elapsed)
        self._reorder(seen, elapsed)
        shown = [track for track in self._tracks if track in seen and self._wanted(track)]
        # Two objects whose order is held against their scores trade scores, so that scores fall with rank.
        scores = sorted((track.score for track in shown), reverse=True)
        for place in range(1, len(scores)):
            scores[place] = min(scores[place], math.nextafter(scores[place - 1], 0))
        order = [
            (_renamed(seen[track], track.vote.name), score, track.id)
            for track, score in zip(shown[: self.top_k], scores, strict=False)
        ]
        return scene.reranked(order, timestamp=float(timestamp), frame=frame, steered=self.labels is not None)

    def _wanted(self, track: _Track) -> bool:
        return self.labels is None or track.vote.name in self.labels

    def _advance(self, timestamp: float) -> float:
        """Moves the clock, and returns by how much."""
        if not (isinstance(timestamp, numbers.Real) and math.isfinite(timestamp)):
            raise SalientError(f"expected a timestamp in seconds, got {timestamp!r}")
        elapsed = 0.0 if self._time is None else timestamp - self._time
        self._time = timestamp
        if elapsed < -self.memory:  # A recording has started again.
            self._tracks.clear()
        # A clock that stands still must not freeze the ranks.
        return elapsed if elapsed > 0 else 1 / ASSUMED_RATE

    def _follow(self, scene: Scene, elapsed: float) -> dict[_Track, RankedObject]:
        """Continues or starts a track for each object, and forgets those that were hidden too long."""
        objects = list(scene.ranking)
        tracks = [track for track in self._tracks if track.unseen_for <= self.memory]
        for track in tracks:
            track.unseen_for += elapsed
        boxes = np.reshape([obj.box for obj in objects], (-1, 4)) / np.tile([scene.width, scene.height], 2)
        gaps = np.minimum([track.unseen_for for track in tracks], self.memory)
        expected = [
            track.box + np.tile(track.velocity, 2) * gap for track, gap in zip(tracks, gaps, strict=True)
        ]
        pairs = match(np.reshape(expected, (-1, 4)), gaps, boxes, _likeness(tracks, objects))

        seen = {}
        for index, known in pairs.items():
            self._correct(tracks[known], objects[index], boxes[index], elapsed)
            seen[tracks[known]] = objects[index]
        # A newcomer starts no higher than the leader, so one stray detection cannot take first place.
        leaders = (track.score for track in tracks if track in seen and self._wanted(track))
        ceiling = next(leaders, math.inf) if self.smoothing else math.inf
        for index, obj in enumerate(objects):
            if index not in pairs:
                tracks.append(_Track(next(self._ids), boxes[index], Vote(obj.label), min(obj.score, ceiling)))
                seen[tracks[-1]] = obj
        for track, obj in seen.items():
            track.own_score, track.seen_for = obj.score, track.seen_for + elapsed
            track.vote.cast(obj.label, min(elapsed, self.memory) * obj.confidence)
        self._tracks = tracks
        return seen

    def _correct(self, track: _Track, obj: RankedObject, box: NDArray[np.float64], elapsed: float) -> None:
        moved = (box - track.box).reshape(2, 2).mean(axis=0)
        weight = _weight(track.unseen_for, VELOCITY_SMOOTHING)
        track.velocity += weight * (moved / track.unseen_for - track.velocity)
        weight = _weight(elapsed, self.smoothing)
        track.score = weight * obj.score + (1 - weight) * track.score
        track.box, track.unseen_for = box, 0.0

    def _reorder(self, seen: Collection[_Track], elapsed: float) -> None:
        """Fills each place with its next holder, unless another beats that one by the margin."""
        factor = 1 + MARGIN if self.smoothing else 1
        # A hidden object keeps its place, unless that is the first: a blink then costs one change, not two.
        leader = next((track for track in self._tracks if track in seen and self._wanted(track)), None)
        rest, self._tracks = sorted(self._tracks, key=lambda track: track is not leader), []
        if leader:
            rival = max(track.score for track in seen if self._wanted(track))
            self._beaten_for = self._beaten_for + elapsed if rival > factor * leader.score else 0.0
            if self._beaten_for < self.smoothing and rival < OUTRIGHT * leader.score:
                self._tracks.append(rest.pop(0))
            else:
                self._beaten_for = 0.0
        while rest:
            best = max(rest, key=lambda track: track.score)
            self._tracks.append(next(track for track in rest if track.score * factor >= best.score))
            rest.remove(self._tracks[-1])


def _likeness(tracks: Sequence[_Track], objects: Sequence[RankedObject]) -> NDArray[np.float64]:
    """(T, N). When a part of an object is found too, the whole keeps the id, and gets it back afterwards."""
    renamed = [[track.vote.name != obj.label for obj in objects] for track in tracks]
    old = np.array([track.own_score for track in tracks])[:, None] + 1e-6
    new = np.array([obj.score for obj in objects]) + 1e-6
    ages = np.array([track.seen_for for track in tracks])[:, None]
    return (
        np.where(np.reshape(renamed, (len(tracks), len(objects))), OTHER_NAME, 1)
        * np.minimum(old / new, new / old)
        * (1 - (1 - NEWBORN) * np.exp(-ages / COMING_OF_AGE))
    )


def _renamed(obj: RankedObject, name: str | None) -> RankedObject:
    return obj if obj.label == name else replace(obj, label=name)


def _weight(elapsed: float, time_constant: float) -> float:
    """The share of a new value in an exponential average."""
    return -math.expm1(-elapsed / time_constant) if time_constant else 1.0
