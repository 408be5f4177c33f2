"""The two functions of the package, and the `Model` that they share."""

from __future__ import annotations

import threading
from collections.abc import Collection

from salient_engines.forking import watch_forks
from salient_sdk.images import ImageSource
from salient_sdk.model import Model
from salient_sdk.results import Ranking, Segmentation


class _Shared:
    """Makes the model on first use, once, however many threads ask."""

    def __init__(self) -> None:
        self._model: Model | None = None
        self.after_fork()
        watch_forks(self)

    def __call__(self) -> Model:
        with self._lock:
            self._model = self._model or Model()
        return self._model

    def after_fork(self) -> None:
        self._lock = threading.Lock()


_model = _Shared()


def rank_objects(
    image: ImageSource,
    *,
    top_k: int | None = 5,
    labels: Collection[str] | None = None,
    min_confidence: float = 0.0,
    channels: str = "rgb",
) -> Ranking:
    """The objects that draw most attention, in order. `Model.analyze` describes the arguments."""
    return _model().rank_objects(
        image, top_k=top_k, labels=labels, min_confidence=min_confidence, channels=channels
    )


def segment_salient(
    image: ImageSource, *, channels: str = "rgb", restrict_regions: bool = True
) -> Segmentation:
    """The salient mask, regions and attention. `Model.analyze` describes the arguments."""
    return _model().segment_salient(image, channels=channels, restrict_regions=restrict_regions)
