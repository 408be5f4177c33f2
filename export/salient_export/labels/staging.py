"""A folder of labels that appears only when it is complete."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from salient_export.data import DataError


def require_unused(folder: Path) -> None:
    """Labels never go over anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DataError(f"{folder} exists and is not an empty folder. Name a new one.")


@contextmanager
def staged_as(folder: Path) -> Iterator[Path]:
    """A path to make and fill, which takes the place of the unused `folder` unless the block raises."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".labels-", dir=folder.parent) as temporary:
        staged = Path(temporary, "data")
        yield staged
        if folder.exists():
            folder.rmdir()
        staged.rename(folder)
