"""Writes one picture for each input, for `salient crop` and `salient cutout`."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import typer
from PIL import Image

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.run import Run, model_key
from salient_sdk.cli.terminal import printable
from salient_sdk.errors import ImageError
from salient_sdk.files import atomic_write
from salient_sdk.images import IMAGE_SUFFIXES
from salient_sdk.model import Model

ENCODERS: dict[str, dict[str, Any]] = {
    ".jpg": {"format": "JPEG", "quality": 90},
    ".jpeg": {"format": "JPEG", "quality": 90},
    ".png": {"format": "PNG", "compress_level": 1},
    ".webp": {"format": "WEBP", "quality": 90},
    ".avif": {"format": "AVIF", "quality": 80},
    ".tif": {"format": "TIFF", "compression": "tiff_lzw"},
    ".tiff": {"format": "TIFF", "compression": "tiff_lzw"},
}


def encode(image: Image.Image, suffix: str) -> bytes:
    """The image as a file of that type, with its colour profile."""
    file = io.BytesIO()
    image.save(file, icc_profile=image.info.get("icc_profile"), **ENCODERS[suffix])
    return file.getvalue()


class PictureRun(Run):
    """A run whose `out` is a folder of files of type `extension`, or else one image file."""

    def __init__(
        self, sources: Sequence[Path], out: Path, extension: str, *, transparent: bool = False
    ) -> None:
        self._file = out if out.suffix.lower() in IMAGE_SUFFIXES and not out.is_dir() else None
        self._suffix = (out.suffix if self._file else f".{extension.lstrip('.')}").lower()
        if self._suffix not in ENCODERS:
            raise typer.BadParameter(
                f"cannot write {printable(self._suffix)}; choose from {' '.join(ENCODERS)}"
            )
        if transparent and ENCODERS[self._suffix]["format"] == "JPEG":
            raise typer.BadParameter("JPEG has no transparency; choose PNG, or give --background")
        super().__init__(sources, None if self._file else out)
        if self._file and (len(sources) > 1 or sources[0].is_dir()):
            raise typer.BadParameter(
                "one file cannot hold several results; give a folder", param_hint="--out"
            )
        if self._file and out.exists() and sources[0].exists() and out.samefile(sources[0]):
            raise typer.BadParameter("that would overwrite the input", param_hint="--out")

    def write(self, model: Model, tag: str, settings: object, draw: Callable[[Input], Image.Image]) -> None:
        """Saves what `draw` makes of each input, as `1.jpg.TAG.png` in a folder, and prints where."""
        settings = [model_key(model), settings]

        def content(item: Input) -> bytes:
            image = draw(item)
            try:
                return encode(image, self._suffix)
            except (OSError, ValueError, RuntimeError) as error:  # Each format has a largest size.
                raise ImageError(f"{item.path}: cannot be saved as {self._suffix}: {error}") from error

        def save(item: Input) -> Path:
            if self.folder:
                return self.folder.update(item, [f".{tag}{self._suffix}"], settings, lambda: [content(item)])[
                    0
                ]
            assert self._file is not None
            with atomic_write(self._file) as target:
                target.write_bytes(content(item))
            return self._file

        self.each(self.inputs, save, lambda path: print(printable(path), flush=True))
        self.finish()
