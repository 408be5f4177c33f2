"""Turns the paths on the command line into a list of images."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

from salient_sdk.cli.journal import JOURNAL, Journal
from salient_sdk.cli.options import STREAM
from salient_sdk.images import IMAGE_SUFFIXES, ImageSource
from salient_sdk.images.loading import SPOOL_BYTES
from salient_sdk.lazy import lazy
from salient_sdk.store.cache import checksum
from salient_sdk.video import VIDEO_SUFFIXES


class _Copy(tempfile.SpooledTemporaryFile):
    """What came from standard input or a pipe, to be read more than once."""

    name = "<stdin>"


@dataclass(frozen=True)
class Input:
    """An image or a video, by its `path` as the user would write it and its `name` under an output folder."""

    path: Path
    name: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in VIDEO_SUFFIXES

    @property
    def is_stream(self) -> bool:
        """Whether it is an image that comes only once: on standard input, or through a pipe."""
        return self.path == STREAM or (self.path.is_fifo() and not self.is_video)

    def source(self) -> ImageSource:
        return self._rewound() if self.is_stream else self.path

    def identity(self) -> tuple[object, object]:
        """Where the input really is, and a stamp that changes when it does. A stream is new every time."""
        if self.path == STREAM or not self.path.is_file():
            return _unique(), _unique()
        place, status = os.path.realpath(self.path), self.path.stat()
        # The inode's time catches a copy that kept its size and date.
        return place, [place, status.st_size, status.st_mtime_ns, status.st_ctime_ns]

    def checksum(self) -> str:
        """Of the content. A file that cannot be read is like no other."""
        if self.is_stream:
            digest, copy = xxhash.xxh3_128(), self._rewound()
            while block := copy.read(1 << 18):
                digest.update(block)
            return digest.hexdigest()
        with suppress(OSError):
            if self.path.is_file():
                return checksum(self.path, quick=True)
        return _unique()

    def _rewound(self) -> _Copy:
        self._copy.seek(0)
        return self._copy

    @lazy
    def _copy(self) -> _Copy:
        copy = _Copy(SPOOL_BYTES)
        if self.path == STREAM:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            copy.name = str(self.path)
            with self.path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
        return copy


def _unique() -> str:
    return os.urandom(16).hex()


def find_inputs(sources: Sequence[Path], output: Journal | None, fail: Callable[[str], None]) -> list[Input]:
    """The named files and the images under the named folders, without the outputs of earlier runs."""
    ours = output.entries if output else {}
    paths: list[Path] = []
    named_outputs: list[Path] = []
    for source in sources:
        if source != STREAM and source.is_dir():
            found = [(path, made) for path, real, made in _walk(source, fail) if real not in ours]
            # A folder of nothing but results, crops to cut out for instance, was named on purpose.
            images = [path for path, made in found if not made] or [path for path, _ in found]
            if not images:
                fail(f"{source}: no images in this folder")
            paths += images
        elif source != STREAM and not source.exists():
            fail(f"{source}: no such file")
        else:
            # The second time round, `*.jpg -o .` names the outputs too.
            (named_outputs if source.resolve() in ours else paths).append(source)

    name = namer([str(path if path.is_dir() else path.parent) for path in sources if path != STREAM])
    inputs = [
        Input(path, Path("stdin" if path == STREAM else name(str(path)))) for path in paths or named_outputs
    ]
    if not output:
        return inputs
    return list({(item.name, os.path.realpath(item.path)): item for item in inputs}.values())


def namer(folders: Sequence[str]) -> Callable[[str], str]:
    """Names a path relative to the deepest folder that holds all `folders`, so that no two share a name.

    No folder holds two Windows drives, so there each name starts with its drive: C:\\a\\1.jpg is C\\1.jpg.
    """

    def drive(path: str) -> str:
        return os.path.splitdrive(os.path.abspath(path))[0].upper()

    drives: dict[str, list[str]] = {}
    for folder in folders:
        drives.setdefault(drive(folder), []).append(os.path.abspath(folder))
    roots = {letter: os.path.commonpath(paths) for letter, paths in drives.items()}

    def name(path: str) -> str:
        within = os.path.relpath(path, roots[drive(path)])
        if len(roots) == 1:
            return within
        return os.path.join(re.sub(r"[\\/:?]+", "_", drive(path)).strip("_."), within)

    return name


def _walk(top: Path, fail: Callable[[str], None]) -> Iterator[tuple[Path, Path, bool]]:
    """Each image under `top` in sorted order, with its real place and whether some run of ours wrote it."""
    written = {file for folder in top.resolve().parents for file in Journal(folder).entries}
    visited: set[Path] = set()
    walk = os.walk(top, onerror=lambda error: fail(f"{error.filename}: {error.strerror}"), followlinks=True)
    for folder, children, files in walk:
        real = Path(folder).resolve()
        if real in visited:  # Links can form a loop.
            children.clear()
            continue
        visited.add(real)
        if JOURNAL in files:
            written.update(Journal(real).entries)
        # Hidden entries are thumbnails, macOS's ._ companions and files still being written.
        children[:] = sorted(name for name in children if not name.startswith("."))
        for name in sorted(files):
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in IMAGE_SUFFIXES:
                yield Path(folder, name), real / name, real / name in written
