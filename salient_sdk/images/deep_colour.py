"""Reads the low bytes of 16-bit colour files, which Pillow drops and 10-bit data lives in."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from salient_sdk.errors import ImageError
from salient_sdk.images.arrays import DEPTHS, STRAY


def encoded_deep_colour(image: Image.Image) -> bytes | None:
    """The file of an image that has yet to be decoded, if its colours may have more than 8 bits."""
    tiles, file = getattr(image, "tile", None), getattr(image, "fp", None)
    if not (tiles and file and image.mode in ("RGB", "RGBA")) or image.tell():
        return None
    if image.format == "TIFF":
        deep = np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) == 16
    else:
        deep = image.format == "JPEG2000" or any(mark in str(tiles[0].args) for mark in (";16B", "65535"))
    if not deep:
        return None
    file.seek(0)
    return bytes(file.read())


def low_bytes_matter(image: Image.Image) -> bool:
    """Whether the high bytes are so dark that the data may have 12 bits or fewer."""
    counts = np.reshape(image.histogram(), (-1, 256))[:3]
    return bool(counts[:, DEPTHS[-1] // 256 + 2 :].sum(axis=1).max() <= STRAY * image.width * image.height)


def read_deep_colour(encoded: bytes, image: Image.Image) -> NDArray[Any]:
    """BGR or BGRA at the file's own depth, turned as Pillow has turned `image`."""
    values = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED)
    planar = image.format == "TIFF" and image.getexif().get(ExifTags.Base.PlanarConfiguration) == 2
    if planar or values is None or values.shape[1::-1] != image.size:
        raise ImageError(
            "The colours fill 12 or fewer of the file's 16 bits, which cannot be read in its layout. "
            "Pass them as an array, or save them as PNG."
        )
    return values[..., :3] if image.mode == "RGB" else values
