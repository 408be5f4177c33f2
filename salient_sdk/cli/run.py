"""What `infer`, `crop` and `cutout` share: one model put to work on many inputs, past the bad ones."""

from __future__ import annotations

import errno
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import typer

from salient_engines.cores import usable_cores
from salient_sdk.batch import read_ahead, worker_pool
from salient_sdk.cli.inputs import Input, find_inputs
from salient_sdk.cli.outputs import OutputFolder
from salient_sdk.cli.terminal import printable, progress, report
from salient_sdk.errors import ImageError
from salient_sdk.model import Model

T = TypeVar("T")

MAX_WORKERS = 4
"""Whole images side by side keep cores busier than one image on many threads, but each needs memory."""

FATAL = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EPIPE)
"""What would fail for every further image too."""


class Run:
    """Finds the inputs, opens the model for them, and counts what fails."""

    def __init__(self, sources: Sequence[Path], out: Path | None) -> None:
        if out is not None and out.exists() and not out.is_dir():
            raise typer.BadParameter(f"{printable(out)} is a file, not a folder.", param_hint="--out")
        self.done = self.failures = 0
        self.workers = 1
        self.folder = None if out is None else OutputFolder(out)
        self.inputs = find_inputs(sources, self.folder.journal if self.folder else None, self.fail)
        if not self.inputs:
            raise typer.Exit(1)

    def open_model(
        self,
        preset: str | None,
        device: str,
        bundle: Path | None,
        threads: int | None,
        *,
        parallel: bool = True,
    ) -> Model:
        """A model whose threads and our workers together come to `threads`."""
        threads = threads or usable_cores()
        self.workers = min(threads, len(self.inputs), MAX_WORKERS) if parallel else 1
        # Each caller computes too, beside the engine's shared pool of one thread fewer than it is given.
        return Model(preset, device, threads - self.workers + 1, bundle)

    def each(
        self, items: Sequence[Input], work: Callable[[Input], T], show: Callable[[T], None] | None
    ) -> None:
        """Does `work` for each item on the workers, and `show`s the results here, in order."""
        # Results that scroll by on a terminal are progress enough.
        bar = len(items) > 1 and sys.stderr.isatty() and not (show and sys.stdout.isatty())
        with progress(len(items), shown=bar) as advance, worker_pool(self.workers) as pool:
            jobs = read_ahead((pool.submit(work, item) for item in items), 2 * self.workers)
            for item, job in zip(items, jobs, strict=True):
                with self.attempt(item):
                    result = job.result()
                    if show:
                        show(result)
                advance()

    @contextmanager
    def attempt(self, item: Input) -> Iterator[None]:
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

    def fail(self, problem: str) -> None:
        self.failures += 1
        report(problem)

    def finish(self) -> None:
        """Sums up, and ends with status 1 if anything failed."""
        if self.folder:
            self.folder.sweep()
            if len(self.inputs) > 1:
                kept = f", {len(self.folder.kept)} by an earlier run" if self.folder.kept else ""
                place = printable(self.folder.path)
                print(f"{self.done}/{len(self.inputs)} done{kept}. Results are in {place}", file=sys.stderr)
        if self.failures:
            raise typer.Exit(1)


def model_key(model: Model) -> list[str]:
    """Changes with anything about the model that can change a result."""
    return [model.bundle.preset(model.preset).key, model.device, model.precision]
