"""Every way to run a loaded network."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING

from salient_sdk import batch, video
from salient_sdk.errors import ImageError
from salient_sdk.images import ImageSource
from salient_sdk.images.geometry import Box
from salient_sdk.options import Keywords
from salient_sdk.predictor import Predictor
from salient_sdk.results import Ranking, Scene, Segmentation
from salient_sdk.video.sources import Feed

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Model(Predictor):
    """One preset of a bundle on one device. Threads may share it, and forked workers inherit it.

    Args:
        preset: "fast", "balanced" or "accurate" in the shipped bundle. None takes the bundle's default.
        device: "auto", "cpu", "cuda", "cuda:N", "tensorrt" or "tensorrt:N".
        threads: CPU threads for the network. None follows affinity and container quotas.
        bundle: A folder that `salient-export bundle` wrote. None takes the shipped one.
        precision: "int8", "fp16" or "fp32". None takes the preset's fastest on a CPU, and FP16 on a GPU.
        max_pixels: A larger image is refused from its header.

    Raises:
        ModelError: The bundle or its trunk cannot be had.
        DeviceError: The device cannot be used.
    """

    def analyze(self, image: ImageSource, **options: Unpack[Keywords]) -> Scene:
        """Ranks the objects and segments what is salient, in one pass.

        Args:
            image: A path, bytes, a binary file, a Pillow image or an array.
            top_k: How many objects to keep after the filters, 5 by default. None keeps all.
            labels: The class names to keep. None among them stands for objects without a name.
            min_confidence: Objects of less confidence are left out. By default, the preset's own threshold.
            channels: "rgb" (the default) or "bgr", the order of an array's colours.
            restrict_regions: Whether the two-level head inhibits the regions, as it does by default.

        Raises:
            ImageError: The image cannot be read.
        """
        return self.scene(image, self.options(**options))

    def rank_objects(self, image: ImageSource, **options: Unpack[Keywords]) -> Ranking:
        """The objects of `analyze`, most salient first."""
        return self.analyze(image, **options).ranking

    def segment_salient(self, image: ImageSource, **options: Unpack[Keywords]) -> Segmentation:
        """The salient mask and the maps of `analyze`, by default with every salient object."""
        options.setdefault("top_k", None)
        return self.analyze(image, **options).segmentation

    def analyze_many(
        self, images: Iterable[ImageSource], **options: Unpack[Keywords]
    ) -> Iterator[Scene | ImageError]:
        """`analyze` of each image, lazily and in order. A bad image gives its error in its place."""
        return batch.analyze_many(self, images, self.options(**options))

    def stream(
        self,
        source: video.VideoSource | Feed,
        *,
        smoothing: float = video.SMOOTHING,
        live: bool | None = None,
        **options: Unpack[Keywords],
    ) -> Generator[Scene, None, None]:
        """`analyze` of each frame of a video, a camera or an iterable, with track ids and steady ranks.

        Args:
            smoothing: Seconds over which scores are averaged. 0 ranks each frame alone.
            live: Whether to drop frames rather than lag. None does so for cameras and network streams.
        """
        return video.stream(self, source, self.options(**options), smoothing=smoothing, live=live)

    def reframe(self, source: video.VideoSource, aspect: float, **options: Unpack[Keywords]) -> list[Box]:
        """For each frame of a recording, the largest box of `aspect` (width over height) on its subject.

        Within a shot the box stands still when it can and pans smoothly when it must. At a cut it jumps.
        """
        return video.reframe(self, source, aspect, self.options(**options))
