"""Writes files so that a full disk or an interrupt never leaves half of one."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from salient_sdk.errors import SalientError


class WriteError(SalientError, OSError):
    """A file cannot be written."""


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Gives a hidden temporary path beside `path`, with the same suffix, and renames it on success.

    Missing folders are made. On any failure the temporary file is removed and `path` stays as it was.
    """
    path = Path(path)
    # The target's name is left out: it may already be as long as the file system allows.
    temporary = path.with_name(f".partial-{os.urandom(8).hex()}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        os.replace(temporary, path)
    except (WriteError, BrokenPipeError):
        raise
    except OSError as error:
        failure = WriteError(f"Cannot write {path}: {error.strerror or error}")
        failure.errno = error.errno
        raise failure from error
    finally:
        with suppress(OSError):
            temporary.unlink()
