"""Brings a Pillow image of any mode and orientation to upright 8-bit RGB."""

from __future__ import annotations

from itertools import islice

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence

from salient_sdk.errors import ImageError
from salient_sdk.images.arrays import to_rgb
from salient_sdk.images.colour import profile_mode, to_srgb

BAND_PIXELS = 1 << 20
"""Pillow makes two more copies of whatever it hands to NumPy, so it is asked for this much at a time."""

MOST_COPIES = 32
"""No pyramid of smaller copies in a TIFF has more levels."""

FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""The `cv2.flip` code of each EXIF orientation. Orientations from 5 up are transposed first."""


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8. Unreadable metadata leaves the image as it is stored."""
    try:
        value = int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        return 1
    return value if 1 <= value <= 8 else 1


def dpi(image: Image.Image, orientation: int) -> tuple[float, float] | None:
    """Dots per inch across and down the upright image. Unreadable metadata gives None."""
    try:
        if "dpi" in image.info:
            across, down = map(float, image.info["dpi"])
        else:
            exif, tags = image.getexif(), ExifTags.Base
            scale = {2: 1, 3: 2.54}[exif.get(tags.ResolutionUnit, 2)]
            across, down = scale * float(exif[tags.XResolution]), scale * float(exif[tags.YResolution])
    except Exception:
        return None
    # A TIFF without a resolution reads as 1, and a JPEG holds no more than 16 bits.
    if not (1 < across < 65535 and 1 < down < 65535):
        return None
    return (down, across) if orientation >= 5 else (across, down)


def has_more_frames(image: Image.Image) -> bool:
    """Whether a file that we opened holds other pictures than smaller copies, depth maps and masks of the first."""
    if image.format == "MPO":
        return False
    if image.format != "TIFF":
        return bool(getattr(image, "is_animated", False))
    try:
        for page in islice(ImageSequence.Iterator(image), 1, MOST_COPIES):
            if not page.getexif().get(ExifTags.Base.NewSubfileType, 0) & 0b101:
                return True
    except Exception:  # A page that cannot be read is still left out.
        return True
    return False


def turn(array: NDArray[np.uint8], orientation: int) -> NDArray[np.uint8]:
    """Turns a stored array upright, in place where it can."""
    if orientation >= 5:
        array = np.asarray(cv2.transpose(array))
    if orientation in FLIPS:
        cv2.flip(array, FLIPS[orientation], dst=array)
    return array


def rgb_profile(image: Image.Image) -> bytes | None:
    """The profile that still describes the pixels after `read_pixels`."""
    profile = image.info.get("icc_profile")
    return profile if profile_mode(profile) == "RGB" and image.mode.startswith(("RGB", "P")) else None


def read_pixels(image: Image.Image) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
    """RGB and alpha as `to_rgb` gives them, not yet turned. CMYK and grey profiles are applied."""
    if image.mode.startswith(("I", "F")):
        return _read_deep(image)
    width, height = image.size
    rgb = np.empty((height, width, 3), np.uint8)
    alpha = None
    rows = max(BAND_PIXELS // width, 1)
    for top in range(0, height, rows):
        band = image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        rgb[top : top + rows], band_alpha = to_rgb(np.asarray(_plain(band)))
        if band_alpha is not None:
            alpha = np.full((height, width), 255, np.uint8) if alpha is None else alpha
            alpha[top : top + rows] = band_alpha
    return rgb, alpha


def _plain(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return image.convert("LA" if image.mode == "La" else "RGBA")
    if image.mode in ("CMYK", "L"):
        image = to_srgb(image, image.info.get("icc_profile"))
    return image if image.mode in ("RGB", "L") else image.convert("RGB")


def _read_deep(image: Image.Image) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
    """Pillow's own conversion of these modes clips everything above 255 to white."""
    values = np.asarray(image)
    if values.dtype.kind == "i":
        if values.min() < 0 or values.max() > 65535:
            raise ImageError(f"Expected integers in 0..65535, got {values.min()}..{values.max()}.")
        values = values.astype(np.uint16)
    grey, _ = to_rgb(values)
    if "transparency" not in image.info:
        return grey, None
    return to_rgb(np.dstack([grey, (values != image.info["transparency"]) * np.uint8(255)]))
