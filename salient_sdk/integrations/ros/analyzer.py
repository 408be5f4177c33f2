"""From an image message to a tracked scene."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

from salient_sdk.integrations.ros.inputs import Message, image_from
from salient_sdk.integrations.ros.outputs import TYPES
from salient_sdk.results import Scene
from salient_sdk.video import Tracker

if TYPE_CHECKING:
    from salient_sdk.model import Model


@dataclass(frozen=True)
class Analyzer:
    """A model with the filters and the tracker of one camera."""

    model: Model
    tracker: Tracker
    labels: Collection[str] | None = None
    min_confidence: float = 0.0

    def outputs(self, *, depth: bool) -> list[str]:
        """The outputs that this model can give, with or without depth."""
        has = self.model.bundle.preset(self.model.preset).outputs
        objects = "masks" in has
        possible = {"detections": objects, "labels": objects, "regions": "regions" in has, "poses": depth}
        return [name for name in TYPES if possible[name]]

    def analyze(self, image: Message, timestamp: float) -> Scene:
        """The tracked objects of an Image or CompressedImage that was taken at `timestamp` seconds."""
        scene = self.model.analyze(
            image_from(image), top_k=None, labels=self.labels, min_confidence=self.min_confidence
        )
        return self.tracker.update(scene, timestamp)
