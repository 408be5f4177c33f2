"""What `infer`, `crop` and `cutout` share: one model put to work on many inputs, past the bad ones."""

from __future__ import annotations

import errno
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import typer

from salient_sdk.batch import Pipeline, memory_errors, share_threads
from salient_sdk.cli.inputs import Input, find_inputs
from salient_sdk.cli.outputs import EARLIER, OutputFolder
from salient_sdk.cli.startup import settle
from salient_sdk.cli.terminal import printable, progress, report
from salient_sdk.errors import ImageError
from salient_sdk.model import Model
from salient_sdk.predictor import Predictor

T = TypeVar("T")

FATAL = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EPIPE)
"""What would fail for every further image too."""


class Run:
    """Finds the inputs, opens the model for them, and counts what fails."""

    pipeline: Pipeline

    def __init__(self, sources: Sequence[Path], out: Path | None) -> None:
        if out is not None and out.exists() and not out.is_dir():
            raise typer.BadParameter(f"{printable(out)} is a file, not a folder.", param_hint="--out")
        self.done = self.failures = 0
        self.folder = None if out is None else OutputFolder(out)
        self.inputs = find_inputs(sources, self.folder.journal if self.folder else None, self.fail)
        if not self.inputs:
            raise typer.Exit(1)
        self.images = [item for item in self.inputs if not item.is_video]
        self.videos = [item for item in self.inputs if item.is_video]

    @contextmanager
    def working(
        self, preset: str | None, device: str, bundle: Path | None, threads: int | None
    ) -> Iterator[Model]:
        """Opens the model and the pipeline. At its end it sums up, with status 1 if anything failed."""
        # A video's frames come one at a time, so its model needs every thread.
        workers, threads = share_threads(threads, 1 if self.videos else len(self.images))
        model = Model(preset, device, threads, bundle)
        self.pipeline = Pipeline(model, workers)
        settle()
        try:
            yield model
        finally:
            self.pipeline.close()
            if self.folder:
                self.folder.tidy()
        if self.folder:
            self._sum_up(self.folder)
        if self.failures:
            raise typer.Exit(1)

    def each(
        self, items: Sequence[Input], work: Callable[[Input], T], show: Callable[[T], None] | None
    ) -> None:
        """Does `work` for each item in the pipeline, and `show`s the results here, in order."""
        # Results that scroll by on a terminal are progress enough.
        bar = len(items) > 1 and sys.stderr.isatty() and not (show and sys.stdout.isatty())
        with progress(len(items), shown=bar) as advance:
            jobs = self.pipeline.map(work, items, ahead=2 * self.pipeline.workers)
            for item, job in zip(items, jobs, strict=True):
                with self._attempt(item):
                    result = job.result()
                    if show:
                        show(result)
                advance()

    def each_video(self, work: Callable[[Input], Sequence[str] | None]) -> None:
        """Does `work` for each video, on this thread. It, or else the folder, says what was lost."""
        for item in self.videos:
            with self._attempt(item), memory_errors(item):
                for loss in work(item) or ():
                    self.tell(loss)
            while self.folder and self.folder.losses:
                self.tell(self.folder.losses.pop(0))

    def tell(self, loss: str) -> None:
        """A part of a video that is lost is a failure, unless its message says that it is only a warning."""
        if loss.startswith("warning: "):
            print(printable(loss), file=sys.stderr)
        else:
            self.fail(loss)

    def fail(self, problem: str) -> None:
        self.failures += 1
        report(problem)

    @contextmanager
    def _attempt(self, item: Input) -> Iterator[None]:
        """Reports an error that concerns only `item`, and lets the run go on."""
        try:
            yield
            self.done += 1
        except ImageError as error:
            self.fail(str(error))
        except OSError as error:
            if error.errno in FATAL:
                raise
            self.fail(f"{item.path}: {error}")

    def _sum_up(self, folder: OutputFolder) -> None:
        if folder.set_aside:
            place = printable(folder.path / EARLIER)
            print(f"{len(folder.set_aside)} results of version 0.1 were moved to {place}", file=sys.stderr)
        if len(self.inputs) > 1:
            kept = f", {len(folder.kept)} by an earlier run" if folder.kept else ""
            place = f" Results are in {printable(folder.path)}" if self.done else ""
            print(f"{self.done}/{len(self.inputs)} done{kept}.{place}", file=sys.stderr)


def model_key(model: Predictor) -> list[str]:
    """Changes with anything about the model that can change a result."""
    return [model.bundle.preset(model.preset).key, model.device, model.precision]
