"""Recognises an image file by its content and reads its header."""

from __future__ import annotations

import os
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from PIL import Image, ImageFile

from salient_sdk.errors import ImageError

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
"""Pillow knows more, but some of those start other programs or decode while they open."""

HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")

TOO_LARGE = (Image.DecompressionBombError, Image.DecompressionBombWarning)

_limit_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # A child must not inherit the lock while it is held.
    os.register_at_fork(
        before=_limit_lock.acquire, after_in_parent=_limit_lock.release, after_in_child=_limit_lock.release
    )


def open_header(file: IO[bytes], max_pixels: int) -> ImageFile.ImageFile:
    """Opens a file without decoding its pixels.

    `Image.open` would apply Pillow's own size limit, which is process-wide and belongs to the application.
    """
    # Several readers apply that limit themselves.
    with _pillow_limit(max_pixels), suppress(*TOO_LARGE):
        return _open(file)
    raise ImageError(f"The image has more than max_pixels={max_pixels:,}.")


def decode(image: Image.Image) -> None:
    """Decodes an image whose size has been accepted."""
    pixels = image.width * image.height
    if image.format == "TIFF" and pixels > (Image.MAX_IMAGE_PIXELS or pixels):
        with _pillow_limit(pixels):  # This reader applies the limit when it sets memory aside.
            image.load_prepare()  # type: ignore[attr-defined]
    if image.format == "AVIF" and 2 * pixels > (Image.MAX_IMAGE_PIXELS or 2 * pixels):
        with _pillow_limit(2 * pixels):  # This one gives half of the limit to its decoder.
            image.load()
    image.load()


@contextmanager
def _pillow_limit(pixels: int) -> Iterator[None]:
    """Raises Pillow's limit briefly, and never lowers it."""
    with _limit_lock:
        before = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = before and max(before, pixels)
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = before


def _open(file: IO[bytes]) -> ImageFile.ImageFile:
    file.seek(0)
    start = file.read(16)
    if not start:
        raise ImageError("The file is empty.")
    damaged = None
    for register in (Image.preinit, Image.init):
        register()
        for name in FORMATS:
            factory, accepts = Image.OPEN.get(name, (None, None))
            if factory and accepts and accepts(start) is True:
                file.seek(0)
                with suppress(SyntaxError, IndexError, TypeError, struct.error):
                    return factory(file, "")
                damaged = name
    if start[4:8] == b"ftyp" and start[8:12] in HEIF_BRANDS:
        return _open_heif(file)
    if damaged:
        raise ImageError(f"The {damaged} header is damaged or truncated.")
    raise ImageError(f"Not an image in a known format ({', '.join(FORMATS)}, HEIC).")


def _open_heif(file: IO[bytes]) -> ImageFile.ImageFile:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise ImageError('HEIC needs the heif extra: pip install ".[heif]" in the checkout') from None
    file.seek(0)
    return HeifImageFile(file)
