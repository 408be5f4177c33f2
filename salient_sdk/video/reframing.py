"""`Model.reframe`: a crop for each frame, from the few frames that a steady camera needs."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from salient_sdk.errors import SalientError
from salient_sdk.images import Picture
from salient_sdk.images.geometry import Box
from salient_sdk.options import Options
from salient_sdk.predictor import Predictor
from salient_sdk.results import Scene, build_scene
from salient_sdk.video.camera import POSITIONS, Camera
from salient_sdk.video.cuts import Cuts
from salient_sdk.video.pictures import frame_picture, is_captured, square_size
from salient_sdk.video.read_ahead import read_ahead
from salient_sdk.video.sources import ASSUMED_RATE, Feed, VideoSource, open_source

INTERVAL = 0.16
"""The least seconds between two analysed frames of a shot. Its first and its last are always analysed."""

FOREGROUND_WORTH = 0.7
"""Of keeping the salient foreground whole, where all attention is worth 1. Gaze alone favours one end of it."""

LONGEST_STEP = 1.0
"""Frames that are further apart, as in a time lapse, count as this many seconds apart."""


@dataclass(frozen=True)
class Plan:
    """The crops of a clip. Row `i` belongs to the source's frame `i`, also if that is lost.

    Attributes:
        timestamps: (N,) seconds.
        sizes: (N, 2), the width and height of each frame.
        boxes: (N, aspects, 4) of x0, y0, x1, y1 in pixels.
    """

    timestamps: NDArray[np.float64]
    sizes: NDArray[np.int32]
    boxes: NDArray[np.int32]


class _Sample(NamedTuple):
    picture: Picture
    number: int
    clock: float
    starts_shot: bool


def reframe(predictor: Predictor, source: VideoSource, aspect: float, options: Options) -> list[Box]:
    """See `Model.reframe`."""
    feed = open_source(source)
    boxes = plan_crops(predictor, feed, [aspect], options).boxes
    feed.warn_of_loss()
    return [(x0, y0, x1, y1) for x0, y0, x1, y1 in boxes[:, 0].tolist()]


def plan_crops(
    predictor: Predictor,
    feed: Feed,
    aspects: Sequence[float],
    options: Options,
    advance: Callable[[], object] = lambda: None,
) -> Plan:
    """Reads `feed` once, for all of `aspects`. Calls `advance` for each frame, on another thread."""
    if feed.live:
        raise SalientError(f"{feed.name} is live, and a camera path needs the whole shot. Record it first.")
    timestamps, clocks = array("d"), array("d")
    shots: list[_Shot] = []
    samples = _samples(predictor, feed, options.channels, timestamps, clocks, advance)
    with closing(read_ahead(samples, newest_only=False)) as ahead:
        for sample in ahead:
            prediction = predictor.predict(sample.picture, min_confidence=options.min_confidence)
            scene = build_scene(sample.picture, prediction, options)
            if sample.starts_shot:
                if shots:
                    shots[-1].end(np.array(clocks[shots[-1].first : sample.number]))
                shots.append(_Shot(scene, aspects, sample.number if shots else 0))
            # A caller who names the subject does not want the camera drawn to another.
            shots[-1].see(scene, prediction.saliency if options.labels is None else None, sample.clock)
    if not shots:
        return Plan(np.zeros(0), np.zeros((0, 2), np.int32), np.zeros((0, len(aspects), 4), np.int32))
    shots[-1].end(np.array(clocks[shots[-1].first :]))
    sizes = np.array([shot.size for shot in shots], np.int32).repeat([len(shot.boxes) for shot in shots], 0)
    return Plan(np.array(timestamps), sizes, np.concatenate([shot.boxes for shot in shots]))


def _samples(
    predictor: Predictor,
    feed: Feed,
    channels: str,
    timestamps: array[float],
    clocks: array[float],
    advance: Callable[[], object],
) -> Generator[_Sample, None, None]:
    """Yields the frames to analyse. Appends each frame's time, and its time on a clock that always runs."""
    cuts, size, due = Cuts(), None, 0.0
    skipped: tuple[Any, int, float] | None = None

    def sample(image: Any, number: int, clock: float, starts_shot: bool = False) -> _Sample:
        if not isinstance(image, Picture):
            image = frame_picture(predictor, feed, image, channels)
        return _Sample(image, number, clock, starts_shot)

    with closing(feed.frames):
        for image, number, timestamp in feed.frames:
            before, clock = (timestamps[-1], clocks[-1]) if clocks else (timestamp, 0.0)
            step = min(timestamp - before, LONGEST_STEP) if timestamp > before else 1 / ASSUMED_RATE
            count = number + 1 - len(clocks)
            for back in reversed(range(count)):  # More than one where frames are lost.
                timestamps.append(timestamp - (timestamp - before) * back / count)
                clocks.append(clock + step * (1 - back / count))
            if is_captured(feed, image):
                pixels, own_size = image, square_size(feed, image)
            else:
                image = frame_picture(predictor, feed, image, channels)
                pixels, own_size = image.preview, (image.width, image.height)
            starts_shot, size = cuts.starts_shot(pixels) or own_size != size, own_size
            if starts_shot and skipped:
                yield sample(*skipped)
            skipped = (image, number, clocks[-1])
            if starts_shot or clocks[-1] >= due:
                yield sample(*skipped, starts_shot)
                skipped, due = None, clocks[-1] + INTERVAL
            advance()
    if skipped:
        yield sample(*skipped)


class _Shot:
    """A camera for each aspect, from the frame `first` up to the next cut."""

    def __init__(self, scene: Scene, aspects: Sequence[float], first: int) -> None:
        self.first, self.size = first, (scene.width, scene.height)
        self.boxes = np.zeros((0, len(aspects), 4), np.int32)
        corners = np.array([scene.crop(aspect) for aspect in aspects])
        self._windows = corners[:, 2:] - corners[:, :2]
        self._room = self.size - self._windows  # 0 along at least one axis.
        travels = (self._room / self._windows).max(axis=1)
        self._aspects, self._cameras = aspects, [Camera(travel) for travel in travels]

    def see(self, scene: Scene, saliency: NDArray[np.float32] | None, clock: float) -> None:
        for aspect, camera, room in zip(self._aspects, self._cameras, self._room, strict=True):
            worth = scene.crop_worth(aspect, POSITIONS)
            if saliency is not None:
                axis = int(room.argmax())
                worth = worth + FOREGROUND_WORTH * _kept(
                    (saliency > 0).sum(axis=axis), room[axis] / self.size[axis]
                )
            camera.see(clock, worth)

    def end(self, clocks: NDArray[np.float64]) -> None:
        """Works out `boxes`, one for each of `clocks`, and lets go of the cameras' lattices."""
        paths = np.column_stack([camera.path(clocks) for camera in self._cameras])
        corners = (paths[..., None] * self._room).round()
        self.boxes = np.concatenate([corners, corners + self._windows], axis=2).astype(np.int32)
        self._cameras.clear()


def _kept(profile: NDArray[np.int_], room: float) -> NDArray[np.float64]:
    """The share of `profile` that a window holds at each position. It leaves the share `room` of it out."""
    total = np.concatenate([[0], profile.cumsum()]) / max(profile.sum(), 1)
    edges, starts = np.linspace(0, 1, len(total)), np.linspace(0, room, POSITIONS)
    return np.interp(starts + 1 - room, edges, total) - np.interp(starts, edges, total)
