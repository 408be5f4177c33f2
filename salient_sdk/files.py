"""Writes files so that a full disk or an interrupt never leaves half of one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from salient_sdk.errors import SalientError

DRAFTS = f".partial-{'[0-9a-f]' * 16}*"
"""The glob of every name that `draft_path` gives."""


class WriteError(SalientError, OSError):
    """A file cannot be written."""


def draft_path(path: Path) -> Path:
    """A new hidden name beside `path`, with the same suffix."""
    # The target's name is left out: it may already be as long as the file system allows.
    return path.with_name(f".partial-{os.urandom(8).hex()}{path.suffix}")


def make_folder(folder: Path) -> list[Path]:
    """Makes `folder`, and gives the folders that were missing on the way to it."""
    missing = list(takewhile(lambda path: not path.exists(), (folder, *folder.parents)))
    folder.mkdir(parents=True, exist_ok=True)
    return missing


def remove_empty(folders: Iterable[Path]) -> None:
    """Removes those of `folders` that hold no file."""
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turns the system's errors into a `WriteError` that names `path`."""
    try:
        yield
    except (WriteError, BrokenPipeError):
        raise
    except OSError as error:
        failure = WriteError(f"Cannot write {path}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from error


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a hidden temporary path beside `path`, with the same suffix, and renames it on success.

    Missing folders are made. On any failure they and the temporary file go, and `path` stays as it was.
    """
    path = Path(path)
    draft = draft_path(path)
    with write_errors(path):
        made = make_folder(path.parent)
        try:
            yield draft
            os.replace(draft, path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            remove_empty(made)
            raise
