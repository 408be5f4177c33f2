"""Colour profiles. The network sees sRGB, and written images keep the photo's own RGB profile."""

from __future__ import annotations

import io
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

if TYPE_CHECKING:
    from PIL import ImageCms  # Loaded on use: a photo without a profile need not wait for it.

SPACES = {b"RGB ": "RGB", b"CMYK": "CMYK", b"GRAY": "L"}


def profile_mode(profile: object) -> str | None:
    """The Pillow mode that an ICC profile describes, or None if it is not a profile that can be used."""
    return SPACES.get(profile[16:20]) if isinstance(profile, bytes) else None


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Converts an image to sRGB. As in browsers, a damaged profile or one of another mode is ignored."""
    transform = _transform(profile) if profile_mode(profile) == image.mode else None
    return transform.apply(image) if transform else image


def array_to_srgb(pixels: NDArray[np.uint8], profile: bytes | None) -> NDArray[np.uint8]:
    """`to_srgb` for uint8 (H, W, 3)."""
    return np.asarray(to_srgb(Image.fromarray(pixels), profile)) if changes_colours(profile) else pixels


def from_srgb(colour: tuple[int, int, int], profile: bytes | None) -> tuple[int, ...]:
    """The values that show an sRGB colour under an RGB profile."""
    dot = Image.new("RGB", (1, 1), colour)
    if profile and changes_colours(profile):
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):  # A camera's profile may lead only one way.
            ImageCms.profileToProfile(dot, ImageCms.createProfile("sRGB"), io.BytesIO(profile), inPlace=True)
    return tuple(dot.tobytes())


def changes_colours(profile: bytes | None) -> bool:
    """Whether RGB under this profile is visibly not sRGB."""
    return profile_mode(profile) == "RGB" and _transform(profile) is not None


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    from PIL import ImageCms

    mode = SPACES[profile[16:20]]
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        # Most profiles are sRGB under one of its many names, and converting would only cost time.
        cube = (np.indices((6, 6, 6)).reshape(3, 36, 6).T * 51).astype(np.uint8)
        if np.abs(np.asarray(transform.apply(Image.fromarray(cube)), int) - cube).max() <= 2:
            return None
    return transform
