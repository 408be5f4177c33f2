"""A progress bar for a pass over samples."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from rich import progress
from rich.console import Console

from salient_export.data.sample import Sample


def track(samples: Sequence[Sample], description: str) -> Iterable[Sample]:
    """Yields the samples, with a bar on stderr if that is a terminal."""
    console = Console(stderr=True)
    return progress.track(
        samples, description, console=console, transient=True, disable=not console.is_terminal
    )
