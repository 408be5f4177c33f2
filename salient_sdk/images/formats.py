"""Recognises an image file by its content and reads its header."""

from __future__ import annotations

import struct
import threading
from contextlib import suppress
from typing import IO

from PIL import Image, ImageFile

from salient_sdk.errors import ImageError

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000")
"""Pillow knows more, but some of those start other programs or decode while they open."""

HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")

_limit_lock = threading.Lock()


def open_header(file: IO[bytes]) -> ImageFile.ImageFile:
    """Opens a file without decoding its pixels.

    `Image.open` would apply Pillow's own size limit, which is process-wide and belongs to the application.
    """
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


def decode(image: Image.Image) -> None:
    """Decodes an image whose size has been accepted."""
    limit = Image.MAX_IMAGE_PIXELS
    if image.format != "TIFF" or (limit or float("inf")) >= image.width * image.height:
        image.load()
        return
    # The TIFF reader alone checks Pillow's limit again, when it sets memory aside. That takes an instant.
    with _limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, image.width * image.height
        try:
            if isinstance(image, ImageFile.ImageFile):
                image.load_prepare()
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    image.load()


def _open_heif(file: IO[bytes]) -> ImageFile.ImageFile:
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise ImageError('HEIC needs the heif extra: pip install "salient-sdk[heif]"') from None
    file.seek(0)
    return HeifImageFile(file)
