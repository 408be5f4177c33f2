"""A progress bar for a pass over samples."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence

from salient_export.data.sample import Sample
from salient_sdk.cli.terminal import progress


def track(samples: Sequence[Sample]) -> Iterator[Sample]:
    """Yields the samples, with a bar on stderr if that is a terminal."""
    with progress(len(samples), shown=sys.stderr.isatty()) as advance:
        for sample in samples:
            yield sample
            advance()
