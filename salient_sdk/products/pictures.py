"""Results as image files."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING, Any

from PIL import Image

from salient_sdk.errors import ImageError
from salient_sdk.results import Scene

if TYPE_CHECKING:
    from salient_sdk.apps.cutout import Colour

VIEW_SIDE = 2048
"""The longest side of overlays and heat maps, which are for looking at. Maps keep the image's size."""

ENCODERS: dict[str, dict[str, Any]] = {
    ".jpg": {"format": "JPEG", "quality": 90},
    ".jpeg": {"format": "JPEG", "quality": 90},
    ".png": {"format": "PNG", "compress_level": 1},
    ".webp": {"format": "WEBP", "quality": 90},
    ".avif": {"format": "AVIF", "quality": 80},
    ".tif": {"format": "TIFF", "compression": "tiff_lzw"},
    ".tiff": {"format": "TIFF", "compression": "tiff_lzw"},
}


def _failure(source: str | None, cause: str) -> ImageError:
    return ImageError(f"{source}: {cause}" if source else cause)


def holds_alpha(suffix: str) -> bool:
    return bool(ENCODERS[suffix]["format"] != "JPEG")


def encode(image: Image.Image, suffix: str, source: str | None = None) -> bytes:
    """The image as a file of that type, with its colour profile and dpi. An error names the `source`."""
    file = io.BytesIO()
    kept = {key: image.info[key] for key in ("icc_profile", "dpi") if image.info.get(key)}
    try:
        image.save(file, **kept, **ENCODERS[suffix])
    except (OSError, ValueError, RuntimeError) as error:  # Each format has a largest size.
        raise _failure(source, f"cannot be saved as {suffix}: {error}") from error
    return file.getvalue()


def cut_out(scene: Scene, rank: int | None, background: Colour | None, *, trim: bool) -> Image.Image:
    """The object of that rank, or all that is salient. An empty picture would pass for a result, so it raises."""
    if rank is None:
        if not scene.segmentation.mask.any():
            raise _failure(scene.source, "nothing is salient, so there is nothing to cut out")
        return scene.cutout(background, trim=trim)
    if len(scene.ranking) < rank:
        raise _failure(scene.source, f"no object of rank {rank}; {len(scene.ranking)} found")
    return scene.ranking[rank - 1].cutout(background, trim=trim)
