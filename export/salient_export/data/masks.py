"""Masks, from COCO's encodings and from image files."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageOps
from pycocotools import mask as coco_mask

from salient_export.data.errors import DataError, reading
from salient_export.data.files import open_image
from salient_export.data.sample import Annotation, Box, Sample
from salient_sdk.results.rle import decode as decode_rle


def decode(annotation: Annotation) -> NDArray[np.bool_]:
    """The object's mask, bool (H, W)."""
    height, width = annotation.rle["size"]
    # pycocotools' own decoder returns uninitialised memory for runs that are too short.
    with reading(f"The object at {annotation.box}", "compressed COCO RLE"):
        return decode_rle(annotation.rle, (width, height), (0, 0, width, height)).unpack()


def paint(canvas: NDArray[np.uint8], annotation: Annotation, value: int) -> None:
    """Sets the object's pixels in (H, W), and expands no more of its mask than its box."""
    x0, y0, x1, y1 = box = (
        math.floor(annotation.box[0]),
        math.floor(annotation.box[1]),
        math.ceil(annotation.box[2]),
        math.ceil(annotation.box[3]),
    )
    with reading(f"The object at {annotation.box}", "compressed COCO RLE"):
        inside = decode_rle(annotation.rle, (canvas.shape[1], canvas.shape[0]), box).unpack()
    np.copyto(canvas[y0:y1, x0:x1], value, where=inside, casting="unsafe")


def decode_all(annotations: Sequence[Annotation], sample: Sample) -> NDArray[np.bool_]:
    """The masks of some of a sample's objects, bool (N, H, W)."""
    return np.array([decode(one) for one in annotations], bool).reshape(-1, sample.height, sample.width)


def encode(mask: NDArray[np.bool_]) -> dict[str, Any]:
    """Compressed COCO RLE of bool (H, W), ready for JSON."""
    return _as_text(coco_mask.encode(np.asfortranarray(mask, dtype=np.uint8)))


def to_rle(segmentation: Any, width: int, height: int) -> dict[str, Any]:
    """Compressed RLE from any of COCO's three encodings: polygons, plain RLE and compressed RLE."""
    if isinstance(segmentation, dict):
        size = [int(side) for side in segmentation["size"]]
        if size != [height, width]:
            raise ValueError(f"its mask is {size[1]}x{size[0]} and its image {width}x{height}")
        counts = segmentation["counts"]
        if isinstance(counts, str):
            return {"size": size, "counts": counts}
        if sum(counts) != width * height:
            raise ValueError(f"its runs cover {sum(counts)} of {width * height} pixels")
        return _as_text(coco_mask.frPyObjects({"size": size, "counts": counts}, height, width))
    if not segmentation:
        raise ValueError("it has no mask, and a box alone is not enough")
    polygons = [np.asarray(polygon, float).reshape(-1, 2) for polygon in segmentation]
    # The rasteriser allocates by the length of the outline.
    if not all(np.all(np.abs(polygon) <= 4 * max(width, height)) for polygon in polygons):
        raise ValueError(f"its outline lies far outside its {width}x{height} image")
    outlines = [polygon.ravel().tolist() for polygon in polygons if len(polygon) >= 3]
    if not outlines:
        return encode(np.zeros((height, width), bool))
    return _as_text(coco_mask.merge(coco_mask.frPyObjects(outlines, height, width)))


def bounds(rle: dict[str, Any]) -> Box:
    """The tight x0, y0, x1, y1 of a mask, ends exclusive."""
    x, y, width, height = coco_mask.toBbox(rle).tolist()
    return x, y, x + width, y + height


def area(rle: dict[str, Any]) -> int:
    """The number of pixels in a mask."""
    return int(coco_mask.area(rle))


def _as_text(rle: Any) -> dict[str, Any]:
    return {"size": [int(side) for side in rle["size"]], "counts": rle["counts"].decode("ascii")}


def read_grey(path: Path) -> NDArray[np.uint8]:
    """The brightest channel of an image over black, uint8 (H, W)."""
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):
            deep = np.asarray(image)
            return (deep >> 8 if deep.max() > 255 else deep).astype(np.uint8)
        if image.mode in ("1", "L") and not image.has_transparency_data:
            return np.array(image.convert("L"))
        rgba = np.asarray(image.convert("RGBA"))
        return np.where(rgba[..., 3] >= 128, rgba[..., :3].max(axis=2), 0).astype(np.uint8)


def read_binary(path: Path) -> NDArray[np.bool_]:
    """A mask, bool (H, W): the opaque part of a cut-out, the bright part of a picture, or labels above 0."""
    with open_image(path) as image:
        if image.has_transparency_data:
            opaque = np.asarray(ImageOps.exif_transpose(image).convert("RGBA"))[..., 3] >= 128
            if not opaque.all():
                return opaque
    grey = read_grey(path)
    return grey >= (128 if grey.max() >= 128 else 1)


def read_indices(path: Path) -> NDArray[np.uint8]:
    """Class indices, uint8 (H, W): a palette's indices, or the first channel."""
    with open_image(path) as image:
        indices = np.array(ImageOps.exif_transpose(image))
    if indices.max() > 255:
        raise DataError(f"{path} holds the class index {indices.max()}. Expected 0 to 255.")
    return (indices[..., 0] if indices.ndim == 3 else indices).astype(np.uint8)
