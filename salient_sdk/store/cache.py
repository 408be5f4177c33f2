"""The cache folder. A file in it is made once, appears whole, and is checked before every use."""

from __future__ import annotations

import atexit
import errno
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs
import xxhash

from salient_sdk.errors import ModelError

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


def home() -> Path:
    """The cache folder: `SALIENT_HOME`, or else the platform's place for caches."""
    folder = os.environ.get("SALIENT_HOME") or platformdirs.user_cache_dir("salient")
    return Path(os.path.expanduser(folder)).absolute()


def checksum(path: Path, *, quick: bool = False) -> str:
    """SHA-256, which proves what a file is; or if `quick` XXH3, which finds damage at the speed of memory."""
    digest = xxhash.xxh3_128() if quick else hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()


def intact(path: Path, sha256: str | None = None) -> bool:
    """Whether the file has that checksum or, without one, is still what `cached` wrote under its name."""
    try:
        if sha256:
            return checksum(path) == sha256
        return _seal_path(path).read_bytes() == _seal(path)
    except OSError:
        return False


def cached(root: Path, name: str, build: Callable[[Path], object], sha256: str | None = None) -> Path:
    """The path of the file `name` in the cache `root`, which `build` writes if it is missing or damaged.

    A read-only cache is used for what it holds. Graphs that it lacks go to a folder that lasts as long as
    the process; a download, marked by its `sha256`, is too costly to repeat at every start.
    """
    try:
        try:
            return _ensure(root / name, build, sha256)
        except OSError as error:
            if sha256 or error.errno not in _READ_ONLY:
                raise
            return _ensure(_process_folder() / name, build, sha256)
    except OSError as error:
        raise ModelError(
            f"cannot write to the cache folder {root}: {error.strerror or error}. "
            "Set SALIENT_HOME to a folder that can be written and has 1 GB free."
        ) from error


def _ensure(target: Path, build: Callable[[Path], object], sha256: str | None) -> Path:
    if intact(target, sha256):
        return target
    from filelock import FileLock

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if intact(target, sha256):
            return target
        # A fixed name, so that whoever holds the lock next clears what a killed process left.
        staging = Path(f"{target}.partial")
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            draft = staging / target.name
            build(draft)
            if not sha256:
                _seal_path(draft).write_bytes(_seal(draft))
                os.replace(_seal_path(draft), _seal_path(target))
            os.replace(draft, target)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return target


def _seal_path(path: Path) -> Path:
    return Path(f"{path}.xxh128")


def _seal(path: Path) -> bytes:
    return f"{checksum(path, quick=True)}  {path.name}\n".encode()


@functools.cache
def _process_folder() -> Path:
    folder, owner = tempfile.mkdtemp(prefix="salient-"), os.getpid()

    @atexit.register
    def remove() -> None:
        # A forked worker inherits this hook, and its siblings still need the files.
        if os.getpid() == owner:
            shutil.rmtree(folder, ignore_errors=True)

    return Path(folder)
