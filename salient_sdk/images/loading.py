"""Reads a path, bytes, file, Pillow image or array."""

from __future__ import annotations

import io
import math
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_sdk.errors import ImageError, TooLargeError
from salient_sdk.images import formats
from salient_sdk.images.arrays import array_size, to_rgb, without_padding
from salient_sdk.images.colour import array_to_srgb, changes_colours
from salient_sdk.images.deep_colour import encoded_deep_colour, low_bytes_matter, read_deep_colour
from salient_sdk.images.jpeg import LaterPixels
from salient_sdk.images.picture import Picture
from salient_sdk.images.pillow import dpi, has_more_frames, orientation, read_pixels, rgb_profile, turn
from salient_sdk.preprocess import resize

ImageSource: TypeAlias = (
    str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image.Image | NDArray[Any] | Picture
)

MAX_PIXELS = 200_000_000
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif"}
    | {".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2"}
)
"""For finding images in a folder. A file is decoded by its content, whatever its name."""

SPOOL_BYTES = 64 << 20


def load_image(
    source: ImageSource, *, channels: str = "rgb", max_pixels: int = MAX_PIXELS, pixels: int | None = None
) -> Picture:
    """Decodes an image and turns it upright.

    Args:
        source: The image. Nothing that happens to it afterwards changes the result.
        channels: "rgb" or "bgr", the order of an array's colours. Other sources know their own.
        max_pixels: A larger image is refused before it is decoded.
        pixels: How many pixels the preview needs. A large JPEG then decodes at reduced size.

    Raises:
        ImageError: The image cannot be read. The message starts with the file's name, if it has one.
    """
    if channels not in ("rgb", "bgr"):
        raise ImageError(f'Expected channels="rgb" or "bgr", got {channels!r}.')
    if isinstance(source, Picture):
        return source
    name = _name(source)
    with _as_image_error(name):
        if isinstance(source, Image.Image):
            check_size(source.size, max_pixels)
            return _from_pillow(source, name, pixels)
        if hasattr(source, "__array__"):
            array = np.asarray(source)
            size = array_size(array, source)
            check_size(size, max_pixels)
            rgb, alpha = to_rgb(without_padding(array), bgr=channels == "bgr")
            return Picture(size, rgb, rgb, alpha=alpha)
        with _seekable(source) as file:
            return _from_file(file, name, max_pixels, pixels)


def _from_file(file: IO[bytes], name: str | None, max_pixels: int, pixels: int | None) -> Picture:
    image = formats.open_header(file, max_pixels)
    width, height = image.size
    check_size(image.size, max_pixels)
    if pixels and image.format in ("JPEG", "MPO"):
        scale = math.sqrt(pixels / (width * height))
        image.draft(None, (math.ceil(width * scale), math.ceil(height * scale)))
    picture = _from_pillow(image, name, pixels)
    if picture.width * picture.height < width * height:
        file.seek(0)
        turned = orientation(image)
        size = (height, width) if turned >= 5 else (width, height)
        later = LaterPixels(file.read(), turned, max_pixels)
        return Picture(size, picture.preview, later, source=name, profile=picture.profile, dpi=picture.dpi)
    if has_more_frames(image):
        picture.first_frame_only = True
        warnings.warn(
            f"{name or 'The image'}: only the first of its frames or pages is analysed. "
            "To analyse the others, pass each as a Pillow image or a file of its own.",
            stacklevel=1,
        )
    return picture


def _from_pillow(image: Image.Image, name: str | None, pixels: int | None) -> Picture:
    encoded = encoded_deep_colour(image)
    formats.decode(image)
    # Only now is the orientation known: PNG may store it last, and the TIFF reader applies it itself.
    turned = orientation(image)
    if encoded and low_bytes_matter(image):
        rgb, alpha = to_rgb(without_padding(read_deep_colour(encoded, image)), bgr=True)
    else:
        rgb, alpha = read_pixels(image)
    if alpha is not None and not alpha.any() and image.convert("RGB").getcolors(1) is None:
        raise ImageError(
            'The image has colours, but is wholly transparent. If its alpha is only filler, pass image.convert("RGB").'
        )
    rgb = preview = turn(rgb, turned)
    height, width = rgb.shape[:2]
    profile = rgb_profile(image)
    if changes_colours(profile):
        step = math.isqrt(width * height // pixels) if pixels else 1
        if step > 1:
            preview = resize(rgb, (math.ceil(width / step), math.ceil(height / step)))
        preview = array_to_srgb(preview, profile)
    alpha = None if alpha is None else turn(alpha, turned)
    return Picture(
        (width, height), preview, rgb, source=name, profile=profile, alpha=alpha, dpi=dpi(image, turned)
    )


def check_size(size: tuple[int, int], max_pixels: int) -> None:
    """Refuses an empty image, and one of more than `max_pixels`."""
    width, height = size
    if width * height == 0:
        raise ImageError(f"The image is empty: {width}x{height} pixels.")
    if width * height > max_pixels:
        raise TooLargeError(f"The image has {width}x{height} pixels, more than max_pixels={max_pixels:,}.")


def _name(source: object) -> str | None:
    if isinstance(source, str | os.PathLike):
        return os.fsdecode(source)
    name = getattr(source, "filename", None) or getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) else None


@contextmanager
def _seekable(source: Any) -> Iterator[IO[bytes]]:
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(open(source, "rb"))
        elif isinstance(source, bytes | bytearray | memoryview):
            source = io.BytesIO(source)
        elif isinstance(source, io.TextIOBase):
            raise ImageError('The file is open as text. Open it with "rb".')
        elif not hasattr(source, "read"):
            raise ImageError(
                f"Expected a path, bytes, file, PIL image or array, got {type(source).__name__}."
            )
        if not (hasattr(source, "seekable") and source.seekable()):
            stream, source = source, stack.enter_context(tempfile.SpooledTemporaryFile(SPOOL_BYTES))
            shutil.copyfileobj(stream, source)
        yield source


@contextmanager
def _as_image_error(name: str | None) -> Iterator[None]:
    prefix = f"{name}: " if name else ""
    try:
        yield
    except ImageError as error:
        raise type(error)(f"{prefix}{error}") from None
    except MemoryError:
        raise
    except Exception as error:  # Decoders report damage with exceptions of nearly every type.
        cause = getattr(error, "strerror", None) or f"Cannot decode the image: {error}"
        raise ImageError(f"{prefix}{cause}") from error
