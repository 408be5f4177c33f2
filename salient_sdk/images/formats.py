"""Recognises an image file by its content and reads its header."""

from __future__ import annotations

import struct
from contextlib import suppress
from typing import IO

from PIL import Image, ImageFile

from salient_sdk.errors import ImageError, TooLargeError, install
from salient_sdk.images.size_limit import pillow_limit

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
"""Pillow knows more, but some of those start other programs or decode while they open."""

HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")

TOO_LARGE = (Image.DecompressionBombError, Image.DecompressionBombWarning)


def open_header(file: IO[bytes], max_pixels: int) -> ImageFile.ImageFile:
    """Opens a file without decoding its pixels.

    `Image.open` would apply Pillow's own size limit, which is process-wide and belongs to the application.
    """
    # Several readers apply that limit themselves.
    with pillow_limit.at_least(max_pixels), suppress(*TOO_LARGE):
        return _open(file)
    raise TooLargeError(f"The image has more than max_pixels={max_pixels:,}.")


def decode(image: Image.Image) -> None:
    """Decodes an image whose size has been accepted."""
    # The TIFF reader applies Pillow's limit again as it decodes, and the AVIF reader half of it.
    with pillow_limit.at_least(2 * image.width * image.height if image.format in ("TIFF", "AVIF") else 0):
        image.load()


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
        raise ImageError(f"HEIC needs the heif extra: {install('heif')}") from None
    file.seek(0)
    return HeifImageFile(file)
