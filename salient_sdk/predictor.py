"""A loaded network, and one pass of it over one image."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from salient_sdk.decoding import decode
from salient_sdk.devices import open_network, open_ranker
from salient_sdk.errors import SalientError
from salient_sdk.images import MAX_PIXELS, ImageSource, Picture, load_image
from salient_sdk.options import Keywords, Options
from salient_sdk.prediction import Prediction
from salient_sdk.preprocess import network_input
from salient_sdk.results import Scene, build_scene
from salient_sdk.store import open_bundle

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Predictor:
    """The part of `Model` that batches and video are built on. `Model` describes the arguments."""

    def __init__(
        self,
        preset: str | None = None,
        device: str = "auto",
        threads: int | None = None,
        bundle: str | os.PathLike[str] | None = None,
        *,
        precision: str | None = None,
        max_pixels: int = MAX_PIXELS,
    ) -> None:
        self.bundle = open_bundle(bundle)
        self.max_pixels = max_pixels
        self._preset = self.bundle.preset(preset)
        self._network, self.precision = open_network(self._preset, device, precision, threads)
        self._rank = None if self._preset.ranker() is None else open_ranker(self._preset).run

    @property
    def preset(self) -> str:
        return self._preset.name

    @property
    def device(self) -> str:
        """Where the network runs, also when "auto" was asked for."""
        return self._network.device

    @property
    def threads(self) -> int:
        return self._network.threads

    @property
    def labels(self) -> tuple[str, ...]:
        """The class names that an object can have."""
        return tuple(filter(None, self._preset.labels))

    def __repr__(self) -> str:
        return f"Model(preset={self.preset!r}, device={self.device!r}, precision={self.precision!r})"

    def warmup(self) -> None:
        """Runs once, so that the first real frame is not slow."""
        self.scene(np.zeros((480, 640, 3), np.uint8), Options())

    def load(self, image: ImageSource, *, channels: str = "rgb") -> Picture:
        """Decodes an image for `analyze`, which is worth doing on another thread."""
        return load_image(image, channels=channels, max_pixels=self.max_pixels, pixels=self._preset.pixels)

    def predict(
        self,
        picture: Picture,
        timings: dict[str, float] | None = None,
        *,
        min_confidence: float | None = None,
    ) -> Prediction:
        """The network's answer on its own grids. Adds the milliseconds of each stage to `timings`.

        A `min_confidence` below the preset's own threshold lets more objects through. A higher one is left
        to a filter afterwards, so that it changes nothing about the objects that stay.
        """
        thresholds = self._preset.entry.decoding
        if min_confidence is not None and min_confidence < thresholds.min_confidence:
            thresholds = replace(thresholds, min_confidence=min_confidence)
        started = time.perf_counter()
        image = network_input(picture.preview, self._preset.pixels)
        prepared = time.perf_counter()
        outputs = self._network.run({"image": image})
        ran = time.perf_counter()
        prediction = decode(outputs, self._rank, self._preset.labels, self._preset.thing_labels, thresholds)
        if timings is not None:
            timings["preprocess"] = 1000 * (prepared - started)
            timings["network"] = 1000 * (ran - prepared)
            timings["postprocess"] = 1000 * (time.perf_counter() - ran)
        return prediction

    def options(self, **keywords: Unpack[Keywords]) -> Options:
        """Checks the keywords of `analyze`. A misspelt label would look like an image without such objects."""
        options = Options(**keywords)
        for name in options.labels or ():
            if name is not None and name not in self.labels:
                from difflib import get_close_matches

                close = get_close_matches(str(name).lower(), self.labels, n=1)
                advice = f"Did you mean {close[0]!r}?" if close else f"It knows {', '.join(self.labels)}."
                raise SalientError(f"The model has no class {name!r}. {advice}")
        return options

    def scene(self, image: ImageSource, options: Options) -> Scene:
        """`analyze`, with options that were checked before."""
        started = time.perf_counter()
        picture = self.load(image, channels=options.channels)
        timings = {"load": 1000 * (time.perf_counter() - started)}
        prediction = self.predict(picture, timings, min_confidence=options.min_confidence)
        return build_scene(picture, prediction, options, timings)
