"""From an image message to a tracked scene."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from salient_sdk.integrations.ros.inputs import Message, image_from
from salient_sdk.integrations.ros.outputs import TYPES
from salient_sdk.options import Options
from salient_sdk.predictor import Predictor
from salient_sdk.results import Scene
from salient_sdk.video import Tracker


@dataclass(frozen=True)
class Analyzer:
    """A model with the tracker of one camera. The tracker applies `top_k` and `labels`, to whole tracks."""

    model: Predictor
    tracker: Tracker
    options: Options = field(default_factory=Options)

    def outputs(self, *, depth: bool) -> list[str]:
        """The outputs that this model can give, with or without depth."""
        has = self.model.bundle.preset(self.model.preset).outputs
        objects = "masks" in has
        possible = {"detections": objects, "labels": objects, "regions": "regions" in has, "poses": depth}
        return [name for name in TYPES if possible[name]]

    def analyze(self, image: Message, timestamp: float) -> Scene:
        """The tracked objects of an Image or CompressedImage that was taken at `timestamp` seconds."""
        scene = self.model.scene(image_from(image), replace(self.options, top_k=None, labels=None))
        return self.tracker.update(scene, timestamp)
