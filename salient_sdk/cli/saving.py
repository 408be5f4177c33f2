"""Where the results of `salient crop` and `salient cutout` go: a folder, one file, or standard output."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import typer
from PIL import Image

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.options import STREAM
from salient_sdk.cli.outputs import Writer
from salient_sdk.cli.run import Run, model_key
from salient_sdk.cli.terminal import printable
from salient_sdk.files import atomic_write
from salient_sdk.images import IMAGE_SUFFIXES
from salient_sdk.products.pictures import ENCODERS, encode, holds_alpha
from salient_sdk.store.cache import checksum
from salient_sdk.video import VIDEO_SUFFIXES

MP4_SUFFIXES = (".mp4", ".m4v", ".mov")


class PictureRun(Run):
    """A run that gives each input a result for each of `tags`: `1.jpg.TAG.EXTENSION` in a folder."""

    def __init__(
        self,
        sources: Sequence[Path],
        out: Path,
        tags: Sequence[str],
        extension: str,
        *,
        transparent: bool = False,
    ) -> None:
        named = out.suffix.lower() in {*IMAGE_SUFFIXES, *VIDEO_SUFFIXES} and not out.is_dir()
        self._file = out if named or out == STREAM else None
        self._suffix = (out.suffix if named else f".{extension.lstrip('.')}").lower()
        self._tags = tags
        if self._file:
            _check_single(sources, out, len(tags))
        super().__init__(sources, None if self._file else out)
        if named and _holds(out, self.inputs[0]):
            raise typer.BadParameter("that would overwrite the input", param_hint="--out")
        if self._file and self.videos:
            if self._suffix not in MP4_SUFFIXES or not named:
                raise typer.BadParameter(
                    f"a video needs a folder, or a file ending in {' '.join(MP4_SUFFIXES)}",
                    param_hint="--out",
                )
        elif self._suffix not in ENCODERS:
            raise typer.BadParameter(
                f"cannot write {printable(self._suffix)}; choose from {' '.join(ENCODERS)}"
            )
        elif transparent and not holds_alpha(self._suffix):
            raise typer.BadParameter("JPEG has no transparency; choose PNG, or give --background")

    def save(self, item: Input, settings: object, draw: Callable[[], Iterable[Image.Image]]) -> list[Path]:
        """Saves the picture that `draw` makes for each tag, and gives the files."""

        def contents() -> list[bytes]:
            return [encode(image, self._suffix, str(item.path)) for image in draw()]

        if self.folder:
            return self.folder.update(item, self._suffixes(self._suffix), self._key(settings), contents)
        assert self._file is not None
        (content,) = contents()
        if self._file == STREAM:
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
            return []
        with atomic_write(self._file) as draft:
            draft.write_bytes(content)
        return [self._file]

    def save_video(self, item: Input, settings: object, write: Writer) -> list[Path]:
        """Has `write` fill a video file for each tag, and gives the files."""
        if self.folder:
            return self.folder.update_files(item, self._suffixes(".mp4"), self._key(settings), write)
        assert self._file is not None
        with atomic_write(self._file) as draft:
            losses = write([draft])
        for loss in losses or ():
            self.tell(loss)
        return [self._file]

    def _suffixes(self, extension: str) -> list[str]:
        return [f".{tag}{extension}" for tag in self._tags]

    def _key(self, settings: object) -> object:
        return [model_key(self.pipeline.model), settings]


def print_paths(paths: Iterable[Path]) -> None:
    for path in paths:
        print(printable(path), flush=True)


def _check_single(sources: Sequence[Path], out: Path, results: int) -> None:
    problem = None
    if len(sources) > 1 or results > 1 or (sources[0] != STREAM and sources[0].is_dir()):
        problem = "one file cannot hold several results; give a folder"
    elif out == STREAM and sys.stdout.isatty():
        problem = "a terminal cannot show an image file; redirect the output"
    if problem:
        raise typer.BadParameter(problem, param_hint="--out")


def _holds(out: Path, item: Input) -> bool:
    """Whether `out` is the input's own file, by whatever name, or the one that a pipe brings."""
    # `new/../a.jpg` exists only once its folder has been made.
    file = Path(os.path.realpath(out))
    if not file.is_file():
        return False
    return item.checksum() == checksum(file, quick=True) if item.is_stream else file.samefile(item.path)
