"""The one way in which many images are worked through: for `analyze_many`, the commands and the server."""

from __future__ import annotations

import os
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from typing import TypeVar

from salient_engines.cores import usable_cores
from salient_sdk.errors import ImageError, OutOfMemoryError
from salient_sdk.images import ImageSource
from salient_sdk.options import Options
from salient_sdk.predictor import Predictor
from salient_sdk.results import Scene

Item = TypeVar("Item")
T = TypeVar("T")

MAX_WORKERS = 4
"""Whole images side by side keep cores busier than one image on many threads, but each needs memory."""

DECODERS = 2
"""Images that `analyze_many` decodes ahead of the network. A big JPEG takes longer to decode than to analyse."""

# OpenCV and ONNX Runtime raise their general errors, and tell this cause apart only in words.
_NO_MEMORY = ("Insufficient memory", "bad_alloc", "bad allocation", "Failed to allocate memory")


def share_threads(threads: int | None, images: int = MAX_WORKERS) -> tuple[int, int]:
    """The workers for that many images, and the threads for their model, which together come to `threads`."""
    threads = threads or usable_cores()
    workers = min(threads, images, MAX_WORKERS)
    # Each caller computes too, beside the engine's shared pool of one thread fewer than it is given.
    return workers, threads - workers + 1


@contextmanager
def memory_errors(image: object) -> Iterator[None]:
    """Makes running out of memory an error of `image` alone."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, MemoryError) and (
            isinstance(error, ImageError | OSError) or not any(words in str(error) for words in _NO_MEMORY)
        ):
            raise
        traceback.clear_frames(error.__traceback__)  # They hold what did fit.
        name = os.fsdecode(image) if isinstance(image, str | os.PathLike) else getattr(image, "source", None)
        prefix = f"{name}: " if name else ""
        raise OutOfMemoryError(
            f"{prefix}Not enough memory for this image. Scale it down, or allow more."
        ) from None


class Pipeline:
    """Workers that each take one image all the way: decoding, the network, and what is made of the scene.

    Args:
        passes: How many of the workers may be in the network at once. By default all.
    """

    def __init__(self, model: Predictor, workers: int, *, passes: int | None = None) -> None:
        self.model = model
        self.workers = workers
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="salient")
        self._turn = threading.Semaphore(passes or workers)

    def scene(self, image: ImageSource, options: Options) -> Scene:
        """Analyses an image. The work that is handed to `submit` or `map` calls this."""
        picture = self.model.load(image, channels=options.channels)
        with self._turn:
            return self.model.scene(picture, options)

    def submit(self, work: Callable[[Item], T], item: Item) -> Future[T]:
        """Starts `work` on one image, or on something that names one by its path."""

        def guarded() -> T:
            with memory_errors(item):
                return work(item)

        return self._pool.submit(guarded)

    def map(self, work: Callable[[Item], T], items: Iterable[Item], ahead: int) -> Iterator[Future[T]]:
        """The finished job of each item, in order, while `ahead` more are under way.

        If `items` raises, the jobs that it gave before still come first.
        """
        jobs: deque[tuple[Item, Future[T]]] = deque()

        def oldest() -> Future[T]:
            item, job = jobs.popleft()
            if isinstance(job.exception(), OutOfMemoryError) and self.workers > 1:
                # The memory may have gone to a neighbour, so it gets one more try, alone.
                wait([other for _, other in jobs])
                job = self.submit(work, item)
                wait([job])
            return job

        try:
            for item in items:
                jobs.append((item, self.submit(work, item)))
                if len(jobs) > ahead:
                    yield oldest()
        except Exception:
            while jobs:
                yield oldest()
            raise
        while jobs:
            yield oldest()

    def close(self) -> None:
        """Finishes the jobs that have begun, and drops the rest."""
        self._pool.shutdown(cancel_futures=True)


def analyze_many(
    model: Predictor, images: Iterable[ImageSource], options: Options
) -> Iterator[Scene | ImageError]:
    """Yields the scene of each image, or the error that it gave. See `Model.analyze_many`."""
    if isinstance(images, str | bytes | os.PathLike):
        raise ImageError("expected an iterable of images, such as a list of paths, but got a single one")

    def own(image: ImageSource) -> ImageSource | ImageError:
        """Once it is asked for the next image, the iterable may refill an array or close a file."""
        if isinstance(image, str | bytes | os.PathLike):
            return image
        try:
            with memory_errors(image):
                return model.load(image, channels=options.channels)
        except ImageError as error:
            return error

    def analyze(image: ImageSource | ImageError) -> Scene | ImageError:
        return image if isinstance(image, ImageError) else pipeline.scene(image, options)

    # The model has all the threads, so only one image at a time is in it.
    with closing(Pipeline(model, DECODERS + 1, passes=1)) as pipeline:
        for job in pipeline.map(analyze, map(own, images), DECODERS):
            error = job.exception()
            yield error if isinstance(error, ImageError) else job.result()
