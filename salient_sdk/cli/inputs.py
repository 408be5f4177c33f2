"""Turns the paths on the command line into a list of images."""

from __future__ import annotations

import os
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from salient_sdk.cli.journal import JOURNAL, Journal
from salient_sdk.images import IMAGE_SUFFIXES, ImageSource

STDIN = Path("-")


@dataclass(frozen=True)
class Input:
    """An image, by its `path` as the user would write it and its `name` under an output folder."""

    path: Path
    name: Path

    def source(self) -> ImageSource:
        return sys.stdin.buffer if self.path == STDIN else self.path

    def version(self) -> list[object]:
        """Changes when the image does. The inode's time catches a copy that kept its size and date."""
        if self.path == STDIN or not self.path.is_file():
            return [uuid.uuid4().hex]
        status = self.path.stat()
        return [str(self.path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def find_inputs(sources: Sequence[Path], output: Journal | None, fail: Callable[[str], None]) -> list[Input]:
    """The named files and the images under the named folders, without the outputs of earlier runs.

    Names are relative to the deepest folder that holds every source, so no two inputs share one.
    """
    ours = output.keys if output else {}
    paths: list[Path] = []
    named_outputs: list[Path] = []
    for source in sources:
        if source != STDIN and source.is_dir():
            found = [(path, made) for path, real, made in _walk(source, fail) if real not in ours]
            # A folder of nothing but results, crops to cut out for instance, was named on purpose.
            images = [path for path, made in found if not made] or [path for path, _ in found]
            if not images:
                fail(f"{source}: no images in this folder")
            paths += images
        elif source != STDIN and not source.exists():
            fail(f"{source}: no such file")
        else:
            # The second time round, `*.jpg -o .` names the outputs too.
            (named_outputs if source.resolve() in ours else paths).append(source)

    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in sources if path != STDIN]
    root = os.path.commonpath(folders) if folders else os.curdir
    inputs = [
        Input(path, Path("stdin" if path == STDIN else os.path.relpath(path, root)))
        for path in paths or named_outputs
    ]
    return list({item.name: item for item in inputs}.values()) if output else inputs


def _walk(top: Path, fail: Callable[[str], None]) -> Iterator[tuple[Path, Path, bool]]:
    """Each image under `top` in sorted order, with its real place and whether some run of ours wrote it."""
    written = {file for folder in top.resolve().parents for file in Journal(folder).keys}
    visited: set[Path] = set()
    walk = os.walk(top, onerror=lambda error: fail(f"{error.filename}: {error.strerror}"), followlinks=True)
    for folder, children, files in walk:
        real = Path(folder).resolve()
        if real in visited:  # Links can form a loop.
            children.clear()
            continue
        visited.add(real)
        if JOURNAL in files:
            written.update(Journal(real).keys)
        # Hidden entries are thumbnails, macOS's ._ companions and files still being written.
        children[:] = sorted(name for name in children if not name.startswith("."))
        for name in sorted(files):
            if not name.startswith(".") and os.path.splitext(name)[1].lower() in IMAGE_SUFFIXES:
                yield Path(folder, name), real / name, real / name in written
