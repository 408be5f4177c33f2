"""The two functions of the package, and the `Model` that they share."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from salient_engines.forking import watch_forks
from salient_sdk.images import ImageSource
from salient_sdk.model import Model
from salient_sdk.options import Keywords
from salient_sdk.results import Ranking, Segmentation

if TYPE_CHECKING:
    from typing_extensions import Unpack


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


def rank_objects(image: ImageSource, **options: Unpack[Keywords]) -> Ranking:
    """The objects that draw most attention, in order. `Model.analyze` describes the arguments."""
    return _model().rank_objects(image, **options)


def segment_salient(image: ImageSource, **options: Unpack[Keywords]) -> Segmentation:
    """The salient mask, regions and attention. `Model.analyze` describes the arguments."""
    return _model().segment_salient(image, **options)
