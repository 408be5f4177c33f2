"""A loaded network, and every way to run it."""

from __future__ import annotations

import difflib
import os
import time
from collections.abc import Collection, Generator, Iterable, Iterator

import numpy as np

from salient_sdk import batch, video
from salient_sdk.decoding import decode
from salient_sdk.devices import open_network, open_ranker
from salient_sdk.errors import ImageError, SalientError
from salient_sdk.images import MAX_PIXELS, ImageSource, Picture, load_image
from salient_sdk.prediction import Prediction
from salient_sdk.preprocess import network_input
from salient_sdk.results import Ranking, Scene, Segmentation, build_scene
from salient_sdk.store import open_bundle
from salient_sdk.video.sources import Feed


class Model:
    """One preset of a bundle on one device. Threads may share it, and forked workers inherit it.

    Args:
        preset: "fast", "balanced" or "accurate" in the shipped bundle. None takes the bundle's default.
        device: "auto", "cpu", "cuda", "cuda:N", "tensorrt" or "tensorrt:N".
        threads: CPU threads for the network. None follows affinity and container quotas.
        bundle: A folder that `salient-export bundle` wrote. None takes the shipped one.
        precision: "int8", "fp16" or "fp32". None takes INT8 on a CPU and FP16 on a GPU.
        max_pixels: A larger image is refused from its header.

    Raises:
        ModelError: The bundle or its trunk cannot be had.
        DeviceError: The device cannot be used.
    """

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
        self.analyze(np.zeros((480, 640, 3), np.uint8))

    def load(self, image: ImageSource, *, channels: str = "rgb") -> Picture:
        """Decodes an image for `analyze`, which is worth doing on another thread."""
        return load_image(image, channels=channels, max_pixels=self.max_pixels, pixels=self._preset.pixels)

    def predict(self, picture: Picture, timings: dict[str, float] | None = None) -> Prediction:
        """The network's answer on its own grids. Adds the milliseconds of each stage to `timings`."""
        started = time.perf_counter()
        image = network_input(picture.preview, self._preset.pixels)
        prepared = time.perf_counter()
        outputs = self._network.run({"image": image})
        ran = time.perf_counter()
        prediction = decode(outputs, self._rank, self._preset.labels, self._preset.thing_labels)
        if timings is not None:
            timings["preprocess"] = 1000 * (prepared - started)
            timings["network"] = 1000 * (ran - prepared)
            timings["postprocess"] = 1000 * (time.perf_counter() - ran)
        return prediction

    def analyze(
        self,
        image: ImageSource,
        *,
        top_k: int | None = 5,
        labels: Collection[str] | None = None,
        min_confidence: float = 0.0,
        channels: str = "rgb",
        restrict_regions: bool = True,
    ) -> Scene:
        """Ranks the objects and segments what is salient, in one pass.

        Args:
            image: A path, bytes, a binary file, a Pillow image or an array.
            top_k: How many objects to keep after the filters. None keeps all.
            labels: The class names to keep.
            min_confidence: Objects of less confidence are left out.
            channels: "rgb" or "bgr", the order of an array's colours.
            restrict_regions: Whether the two-level head inhibits the regions.

        Raises:
            ImageError: The image cannot be read.
        """
        wanted = self._known(labels)
        started = time.perf_counter()
        picture = self.load(image, channels=channels)
        timings = {"load": 1000 * (time.perf_counter() - started)}
        return build_scene(
            picture,
            self.predict(picture, timings),
            top_k=top_k,
            labels=wanted,
            min_confidence=min_confidence,
            restrict_regions=restrict_regions,
            timings=timings,
        )

    def rank_objects(
        self,
        image: ImageSource,
        *,
        top_k: int | None = 5,
        labels: Collection[str] | None = None,
        min_confidence: float = 0.0,
        channels: str = "rgb",
    ) -> Ranking:
        """The objects of `analyze`, most salient first."""
        return self.analyze(
            image, top_k=top_k, labels=labels, min_confidence=min_confidence, channels=channels
        ).ranking

    def segment_salient(
        self, image: ImageSource, *, channels: str = "rgb", restrict_regions: bool = True
    ) -> Segmentation:
        """The salient mask and the maps of `analyze`, with every salient object."""
        return self.analyze(
            image, top_k=None, channels=channels, restrict_regions=restrict_regions
        ).segmentation

    def analyze_many(
        self,
        images: Iterable[ImageSource],
        *,
        top_k: int | None = 5,
        labels: Collection[str] | None = None,
        min_confidence: float = 0.0,
        channels: str = "rgb",
        restrict_regions: bool = True,
    ) -> Iterator[Scene | ImageError]:
        """`analyze` of each image, lazily and in order. A bad image gives its error in its place."""
        return batch.analyze_many(
            self,
            images,
            top_k=top_k,
            labels=labels,
            min_confidence=min_confidence,
            channels=channels,
            restrict_regions=restrict_regions,
        )

    def stream(
        self,
        source: video.VideoSource | Feed,
        *,
        smoothing: float = video.SMOOTHING,
        live: bool | None = None,
        top_k: int | None = 5,
        labels: Collection[str] | None = None,
        min_confidence: float = 0.0,
        channels: str = "rgb",
        restrict_regions: bool = True,
    ) -> Generator[Scene, None, None]:
        """`analyze` of each frame of a video, a camera or an iterable, with track ids and steady ranks.

        Args:
            smoothing: Seconds over which scores are averaged. 0 ranks each frame alone.
            live: Whether to drop frames rather than lag. None does so for cameras and network streams.
        """
        return video.stream(
            self,
            source,
            smoothing=smoothing,
            live=live,
            top_k=top_k,
            labels=labels,
            min_confidence=min_confidence,
            channels=channels,
            restrict_regions=restrict_regions,
        )

    def _known(self, labels: Collection[str] | None) -> set[str] | None:
        """A misspelt name would otherwise look like an image without such objects."""
        if labels is None:
            return None
        wanted = {labels} if isinstance(labels, str) else set(labels)
        for name in wanted - {None, *self.labels}:
            close = difflib.get_close_matches(str(name).lower(), self.labels, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"It knows {', '.join(self.labels)}."
            raise SalientError(f"The model has no class {name!r}. {advice}")
        return wanted
