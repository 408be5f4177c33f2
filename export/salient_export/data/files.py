"""Finds a data set's image files and reads their headers."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
from PIL import Image

from salient_export.data.errors import DataError, reading
from salient_export.data.sample import Sample
from salient_sdk.errors import ImageError
from salient_sdk.images import IMAGE_SUFFIXES, MAX_PIXELS
from salient_sdk.images.formats import open_header
from salient_sdk.images.pillow import orientation


def read_json(path: Path) -> Any:
    """Parses a JSON file in any Unicode encoding."""
    with reading(path, "JSON in UTF-8"):
        return json.loads(path.read_bytes())


def read_text(path: Path) -> str:
    """A text file in whatever encoding it was saved; empty if it is not text."""
    with reading(path, "a text file"):
        return str(charset_normalizer.from_bytes(path.read_bytes()).best() or "")


def entries_of(folder: Path) -> dict[str, Path]:
    """What a folder holds, by name in lower case."""
    with reading(folder, "a folder"):
        return {path.name.lower(): path for path in sorted(folder.iterdir())}


def list_files(folder: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> dict[str, Path]:
    """The files of a folder by their names without the suffix, sorted. Hidden files are left out."""
    found: dict[str, Path] = {}
    with reading(folder, "a folder"):
        names = sorted(path.name for path in folder.iterdir())
    for path in (folder / name for name in names if not name.startswith(".")):
        if path.suffix.lower() in suffixes and found.setdefault(path.stem, path) != path:
            raise DataError(f"{found[path.stem]} and {path.name} have the same name. Remove one of them.")
    return found


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Opens an image without decoding it."""
    with reading(path, "an image"), path.open("rb") as file:
        try:
            image = open_header(file, MAX_PIXELS)
        except ImageError as error:
            raise DataError(f"{path}: {error}") from error
        if image.width * image.height > MAX_PIXELS:
            raise DataError(f"{path} has more than {MAX_PIXELS:,} pixels. Scale it down.")
        yield image


def upright_size(path: Path) -> tuple[int, int]:
    """The width and height after the EXIF orientation is applied, from the header alone."""
    with open_image(path) as image:
        # Asking a PNG for EXIF that its header lacks decodes the whole file, and a TIFF's size is upright.
        turned = (
            image.format != "TIFF"
            and (image.format != "PNG" or "exif" in image.info)
            and orientation(image) >= 5
        )
        return (image.height, image.width) if turned else image.size


def check_size(sample: Sample, size: tuple[int, int], what: object) -> None:
    """Refuses a label that was made for an image of another size."""
    if size != (sample.width, sample.height):
        turned = size == (sample.height, sample.width)
        raise DataError(
            f"{what} is {size[0]}x{size[1]}, but {sample.image} is {sample.width}x{sample.height}. "
            + ("Labels must follow the image's EXIF orientation." if turned else "Scale one to the other.")
        )


class ImageFolder:
    """The images of one split, found by the names that label files give them."""

    def __init__(self, dataset: str, folder: Path) -> None:
        self.folder = folder
        self.samples: Mapping[str, Sample] = {
            name: Sample(dataset, name, path, *upright_size(path))
            for name, path in list_files(folder).items()
        }
        self._loose: dict[str, list[Sample]] = {}
        for name, sample in self.samples.items():
            self._loose.setdefault(loosely(name), []).append(sample)

    def get(self, name: str) -> Sample | None:
        """The image that `name` stands for, with or without a folder and a suffix."""
        base = name.replace("\\", "/").rpartition("/")[2]
        stem, dot, suffix = base.rpartition(".")
        if base not in self.samples and dot + suffix.lower() in IMAGE_SUFFIXES:
            base = stem
        matches = [self.samples[base]] if base in self.samples else self._loose.get(loosely(base), [])
        return matches[0] if len(matches) == 1 else None

    def find(self, name: str, place: object) -> Sample:
        """As `get`, for an image that must be there because `place` names it."""
        sample = self.get(name)
        if sample is None:
            raise DataError(f"{place} names the image {name!r}, which is not in {self.folder}.")
        return sample

    def maps(self, folder: Path) -> dict[str, Path]:
        """The images in `folder`, by the id of the photo that each one labels."""
        found = {}
        for path in list_files(folder).values():
            sample = self.find(path.name, folder)
            check_size(sample, upright_size(path), path)
            found[sample.id] = path
        return found


def loosely(name: str) -> str:
    # A spreadsheet takes 001003 for a number, and saves 1003, 1003.0 or 1,003.
    if number := re.fullmatch(r"(\d{1,3}(?:[.,\s]\d{3})+|\d+)(?:[.,]00?)?", name):
        return re.sub(r"\D", "", number[1]).lstrip("0") or "0"
    # Windows ignores case, and macOS stores accents apart from their letters.
    return unicodedata.normalize("NFC", name).casefold()
