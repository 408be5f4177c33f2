"""`Model.stream`: frames in, tracked scenes out."""

from __future__ import annotations

from collections.abc import Collection, Generator
from contextlib import closing
from typing import TYPE_CHECKING

from salient_sdk.video.read_ahead import read_ahead
from salient_sdk.video.sources import Feed, VideoSource, open_source
from salient_sdk.video.tracker import SMOOTHING, Tracker

if TYPE_CHECKING:
    from salient_sdk.images import Picture
    from salient_sdk.model import Model
    from salient_sdk.results import Scene


def stream(
    model: Model,
    source: VideoSource | Feed,
    *,
    smoothing: float = SMOOTHING,
    live: bool | None = None,
    top_k: int | None = 5,
    labels: Collection[str] | None = None,
    min_confidence: float = 0.0,
    channels: str = "rgb",
    restrict_regions: bool = True,
) -> Generator[Scene, None, None]:
    """Opens `source` at once and analyses its frames on demand. See `Model.stream`."""
    tracker = Tracker(smoothing=smoothing, top_k=top_k)
    feed = source if isinstance(source, Feed) else open_source(source, live)

    def pictures() -> Generator[tuple[int, Picture, float], None, None]:
        # Loading copies the frame before the source is asked again, so the source may reuse its buffer.
        with closing(feed.frames):
            for index, (image, timestamp) in enumerate(feed.frames):
                picture = model.load(image, channels=feed.channels or channels)
                picture.source = picture.source or feed.name
                yield index, picture, timestamp

    def scenes() -> Generator[Scene, None, None]:
        with closing(read_ahead(pictures(), newest_only=feed.live)) as frames:
            for index, picture, timestamp in frames:
                scene = model.analyze(
                    picture,
                    top_k=None,
                    labels=labels,
                    min_confidence=min_confidence,
                    restrict_regions=restrict_regions,
                )
                yield tracker.update(scene, timestamp, frame=index)

    return scenes()
