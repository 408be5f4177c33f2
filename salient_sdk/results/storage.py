"""The parts of a scene's JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from salient_sdk.errors import ImageError, SalientError
from salient_sdk.images import ImageSource, check_size, load_image
from salient_sdk.images.geometry import Size
from salient_sdk.images.patch import Patch
from salient_sdk.results import rle
from salient_sdk.results.canvas import Canvas
from salient_sdk.results.fields import Fields, as_box
from salient_sdk.results.maps import Maps, StoredMaps, level_map
from salient_sdk.results.masks import StoredMask
from salient_sdk.results.objects import RankedObject

SCHEMA = 1

MOST_OBJECTS, MOST_FACES, MOST_LEVELS = 1000, 1000, 255
"""More than any bundle gives."""


def write_maps(maps: Maps, size: Size) -> dict[str, Any]:
    """The salient mask as one RLE, and the regions as one RLE for each level, lowest first."""
    levels, regions = maps.levels(), None
    if levels is not None:
        values = level_map(levels, size)
        regions = [rle.encode(Patch.pack(values == k, (0, 0, *size)), size) for k in range(len(levels) + 1)]
    foreground = None if maps.foreground is None else rle.encode(maps.foreground.patch(), size)
    faces = None if maps.faces is None else [list(face) for face in maps.faces]
    return {"faces": faces, "salient_mask": foreground, "regions": regions}


@contextmanager
def reading(data: Mapping[str, Any]) -> Iterator[Fields]:
    """Checks the schema, and reports whatever is wrong with the rest as a `SalientError`."""
    if not isinstance(data, Mapping):
        raise SalientError(f"Expected the dictionary that json.loads gives, got {type(data).__name__}.")
    try:
        if data["schema"] != SCHEMA:
            raise SalientError(
                f"Expected a result of schema {SCHEMA}, got {data['schema']!r}. Upgrade salient-sdk."
            )
        yield Fields(data, "a scene")
    except KeyError as error:
        raise SalientError(f"Not a saved scene: it has no {error}.") from error
    except (TypeError, ValueError, IndexError, AttributeError, OverflowError) as error:
        raise SalientError(f"Not a saved scene: {error}.") from error


def read_canvas(fields: Fields, image: ImageSource | None, max_pixels: int) -> Canvas:
    size = width, height = fields.get("width", int), fields.get("height", int)
    if min(size) < 1:
        raise ValueError(f"its size is {width}x{height}")
    check_size(size, max_pixels)
    picture = None if image is None else load_image(image, max_pixels=max_pixels)
    if picture and (picture.width, picture.height) != size:
        raise ImageError(
            f"Expected the result's {width}x{height} image, got {picture.width}x{picture.height}."
        )
    return Canvas(
        size, fields.optional("source", str), picture, bool(fields.optional("first_frame_only", bool))
    )


def read_objects(fields: Fields, canvas: Canvas) -> list[RankedObject] | None:
    if not fields.has("objects"):
        return None
    return [_read_object(Fields(row, "an object"), canvas) for row in fields.items("objects", MOST_OBJECTS)]


def read_maps(fields: Fields, size: Size, max_pixels: int) -> StoredMaps:
    foreground = _read_mask(fields.data["salient_mask"], size) if fields.has("salient_mask") else None
    regions = faces = None
    if fields.has("regions"):
        # Expanded, a level takes a bit for each pixel.
        most = min(MOST_LEVELS, 8 * max_pixels // (size[0] * size[1]))
        regions = [_read_mask(level, size) for level in fields.items("regions", most)]
        if sum(region.area((0, 0, *size)) for region in regions) != size[0] * size[1]:
            raise ValueError("its regions do not share out the image")
    if fields.data.get("faces") is not None:
        faces = [as_box(face, size) for face in fields.items("faces", MOST_FACES)]
    return StoredMaps(size, foreground, regions, faces)


def _read_mask(data: object, size: Size) -> rle.Runs:
    mask = Fields(data, "a mask")
    return rle.Runs.read({"size": mask.items("size", 2), "counts": mask.get("counts", str)}, size)


def _read_object(row: Fields, canvas: Canvas) -> RankedObject:
    box = as_box(row.data["box"], canvas.size)
    runs = _read_mask(row.data["mask"], canvas.size)
    if not runs.area(box):
        raise ValueError(f"the box {box} holds no mask")
    if (rank := row.get("rank", int)) < 1:
        raise ValueError(f"expected ranks from 1, got {rank}")
    return RankedObject(
        rank,
        row.number("score"),
        row.optional("label", str),
        row.number("confidence", 0, 1),
        box,
        row.get("salient", bool),
        canvas,
        StoredMask(runs, box),
        track_id=row.optional("track_id", int),
    )
