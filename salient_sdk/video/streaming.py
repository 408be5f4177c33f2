"""`Model.stream`: frames in, tracked scenes out."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from salient_sdk.options import Options
from salient_sdk.predictor import Predictor
from salient_sdk.results import Scene
from salient_sdk.video.pictures import frame_picture
from salient_sdk.video.read_ahead import read_ahead
from salient_sdk.video.sources import Feed, Frames, VideoSource, open_source
from salient_sdk.video.tracker import SMOOTHING, Tracker


def stream(
    predictor: Predictor,
    source: VideoSource | Feed,
    options: Options,
    *,
    smoothing: float = SMOOTHING,
    live: bool | None = None,
) -> Generator[Scene, None, None]:
    """Opens `source` at once and analyses its frames on demand. See `Model.stream`.

    Lost frames end in a warning, unless `source` is a `Feed`, whose owner reports them.
    """
    tracker = Tracker(smoothing=smoothing, top_k=options.top_k, labels=options.labels)
    everything = replace(options, top_k=None, labels=None)
    feed = source if isinstance(source, Feed) else open_source(source, live)

    def pictures() -> Frames:
        with closing(feed.frames):
            for frame in feed.frames:
                yield frame._replace(image=frame_picture(predictor, feed, frame.image, options.channels))

    def scenes() -> Generator[Scene, None, None]:
        try:
            with closing(read_ahead(pictures(), newest_only=feed.live)) as frames:
                for picture, number, timestamp in frames:
                    yield tracker.update(predictor.scene(picture, everything), timestamp, frame=number)
        finally:
            if feed is not source:
                feed.warn_of_loss()

    return scenes()
