"""Works through many images in order, a few at a time."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from salient_sdk.errors import ImageError

if TYPE_CHECKING:
    from salient_sdk.images import ImageSource, Picture
    from salient_sdk.options import Options
    from salient_sdk.predictor import Predictor
    from salient_sdk.results import Scene

T = TypeVar("T")

DECODERS = 2
"""Threads that decode ahead of the network. A big JPEG takes longer to decode than to analyse."""


@contextmanager
def worker_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that, when it is left early, finishes the jobs that have begun and drops the rest."""
    pool = ThreadPoolExecutor(workers, thread_name_prefix="salient")
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Iterable[T], count: int) -> Iterator[T]:
    """Yields `items` while staying `count` ahead. If they raise, those taken before still come first."""
    waiting: deque[T] = deque()
    try:
        for item in items:
            waiting.append(item)
            if len(waiting) > count:
                yield waiting.popleft()
    except Exception:
        yield from waiting
        raise
    yield from waiting


def analyze_many(
    model: Predictor, images: Iterable[ImageSource], options: Options
) -> Iterator[Scene | ImageError]:
    """Yields the scene of each image, or the error that it gave. See `Model.analyze_many`."""
    if isinstance(images, str | bytes | os.PathLike):
        raise ImageError("expected an iterable of images, such as a list of paths, but got a single one")

    def load(image: ImageSource) -> Picture | ImageError:
        try:
            return model.load(image, channels=options.channels)
        except ImageError as error:
            return error

    with worker_pool(DECODERS) as pool:

        def start(image: ImageSource) -> Future[Picture | ImageError]:
            loading = pool.submit(load, image)
            # Once it is asked for the next image, the iterable may refill an array or close a file.
            if not isinstance(image, str | bytes | os.PathLike):
                loading.result()
            return loading

        for loading in read_ahead(map(start, images), DECODERS):
            picture = loading.result()
            if isinstance(picture, ImageError):
                yield picture
            else:
                yield model.scene(picture, options)
