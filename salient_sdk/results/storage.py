"""The parts of a scene's JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from salient_sdk.errors import ImageError, SalientError
from salient_sdk.images import ImageSource, load_image
from salient_sdk.results import rle
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.geometry import Size
from salient_sdk.results.maps import Maps, StoredMaps, level_map
from salient_sdk.results.masks import StoredMask
from salient_sdk.results.objects import RankedObject
from salient_sdk.results.patch import Patch

SCHEMA = 1

MAX_PIXELS = 1 << 30
"""A few bytes of JSON can describe a mask of any size. One beyond any photo's is refused, not expanded."""


def write_maps(maps: Maps, size: Size) -> dict[str, Any]:
    """The salient mask as one RLE, and the regions as one RLE for each level, lowest first."""
    levels, regions = maps.levels(), None
    if levels is not None:
        values = level_map(levels, size)
        regions = [rle.encode(Patch.pack(values == k, (0, 0, *size)), size) for k in range(len(levels) + 1)]
    foreground = None if maps.foreground is None else rle.encode(maps.foreground.patch(), size)
    return {"salient_mask": foreground, "regions": regions}


@contextmanager
def reading(data: Mapping[str, Any]) -> Iterator[None]:
    """Checks the schema, and reports whatever is wrong with the rest as a `SalientError`."""
    if not isinstance(data, Mapping):
        raise SalientError(f"Expected the dictionary that json.loads gives, got {type(data).__name__}.")
    try:
        if data["schema"] != SCHEMA:
            raise SalientError(
                f"Expected a result of schema {SCHEMA}, got {data['schema']!r}. Upgrade salient-sdk."
            )
        yield
    except KeyError as error:
        raise SalientError(f"Not a saved scene: it has no {error}.") from error
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise SalientError(f"Not a saved scene: {error}.") from error


def read_canvas(data: Mapping[str, Any], image: ImageSource | None) -> Canvas:
    width, height = int(data["width"]), int(data["height"])
    if min(width, height) < 1 or width * height > MAX_PIXELS:
        raise ValueError(f"its size is {width}x{height}")
    picture = None if image is None else load_image(image)
    if picture and (picture.width, picture.height) != (width, height):
        raise ImageError(
            f"Expected the result's {width}x{height} image, got {picture.width}x{picture.height}."
        )
    return Canvas((width, height), data["source"], picture)


def read_objects(data: Mapping[str, Any], canvas: Canvas) -> list[RankedObject] | None:
    return None if data["objects"] is None else [_read_object(row, canvas) for row in data["objects"]]


def read_maps(data: Mapping[str, Any], size: Size) -> StoredMaps:
    whole = (0, 0, *size)
    foreground = None if data["salient_mask"] is None else rle.decode(data["salient_mask"], size, whole)
    if data["regions"] is None:
        return StoredMaps(size, foreground, None)
    levels: list[Patch] = []
    above = np.zeros(size[::-1], np.bool_)
    for level in data["regions"][:0:-1]:
        above |= rle.decode(level, size, whole).unpack()
        levels.insert(0, Patch.pack(above, whole))
    return StoredMaps(size, foreground, levels)


def _read_object(row: Mapping[str, Any], canvas: Canvas) -> RankedObject:
    x0, y0, x1, y1 = (int(value) for value in row["box"])
    if not (0 <= x0 < x1 <= canvas.size[0] and 0 <= y0 < y1 <= canvas.size[1]):
        raise ValueError(f"the box {row['box']} is not inside the image")
    patch = rle.decode(row["mask"], canvas.size, (x0, y0, x1, y1))
    if not patch.area():
        raise ValueError(f"the box {row['box']} holds no mask")
    return RankedObject(
        int(row["rank"]),
        float(row["score"]),
        row["label"],
        float(row["confidence"]),
        patch.box,
        bool(row["salient"]),
        canvas,
        StoredMask(patch),
        track_id=row["track_id"],
    )
