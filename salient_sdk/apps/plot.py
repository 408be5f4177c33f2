"""Draws ranks, names and regions on the photo."""

from __future__ import annotations

import io
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from salient_sdk.errors import SalientError
from salient_sdk.images import Picture
from salient_sdk.images.colour import array_to_srgb
from salient_sdk.images.geometry import Box, Size, overlap, shape, slices
from salient_sdk.images.patch import Patch
from salient_sdk.preprocess import resize

if TYPE_CHECKING:
    from PIL import ImageFont

COLOURS = ((240, 228, 66), (86, 180, 233), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0))
"""From Okabe and Ito's palette for colour-blind readers. Every object also carries its rank as a number."""

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
MIN_SIDE = 320
"""A smaller photo is enlarged, so that the labels can be read."""

NOTEBOOK_SIDE = 800

HEAT_OPACITY = 0.75


class Drawable(Protocol):
    """What a plot shows of an object."""

    @property
    def rank(self) -> int: ...
    @property
    def label(self) -> str | None: ...
    @property
    def track_id(self) -> int | None: ...
    @property
    def box(self) -> Box: ...
    @property
    def box_mask(self) -> NDArray[np.bool_]: ...
    @property
    def anchor(self) -> tuple[int, int]: ...


def plot(
    picture: Picture,
    objects: Sequence[Drawable],
    levels: list[Patch] | None = None,
    foreground: Patch | None = None,
    *,
    max_side: int | None = None,
) -> Image.Image:
    """sRGB without metadata. Regions are white contours, dotted but for the highest level."""
    canvas, scale = _backdrop(picture, MIN_SIDE, max_side)
    size = (canvas.shape[1], canvas.shape[0])
    unit = max((size[0] * size[1]) ** 0.5 / 560, 0.8)

    if foreground:
        inside, _ = _scaled(foreground.unpack(), foreground.box, scale, size)
        canvas[inside == 0] //= 3
    for index, level in enumerate(levels or (), 1):
        outlines = _outlines(*_scaled(level.unpack(), level.box, scale, size))
        _stroke(canvas, outlines, WHITE, unit, dotted=index < len(levels or ()))
    for obj in reversed(objects):
        inside, box = _scaled(obj.box_mask, obj.box, scale, size)
        part = canvas[slices(box)]
        tint = np.column_stack([0.75 * np.eye(3), 0.25 * np.array(_colour(obj))])
        part[:] = cv2.copyTo(cv2.transform(part, tint), inside, part.copy())
        _stroke(canvas, _outlines(inside, box), _colour(obj), 2 * unit)
    image = Image.fromarray(canvas)
    _label(image, objects, scale, unit)
    return image


def heatmap(picture: Picture, attention: NDArray[np.float32], max_side: int | None) -> Image.Image:
    """sRGB without metadata. A grid of attention in 0..1 glows from purple to yellow on the dimmed photo."""
    canvas, _ = _backdrop(picture, 1, max_side)
    size = (canvas.shape[1], canvas.shape[0])
    # The root brings out the lesser peaks, which a face would otherwise outshine.
    heat = np.sqrt(attention / max(float(attention.max()), 1e-12))
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    opacity = (HEAT_OPACITY * np.minimum(0.4 + heat, 1))[..., None].repeat(3, axis=2)
    cv2.multiply(canvas, cv2.resize((255 * (1 - opacity)).astype(np.uint8), size), canvas, 1 / 255)
    cv2.add(canvas, cv2.resize((colours * opacity).astype(np.uint8), size), canvas)
    return Image.fromarray(canvas)


def notebook_picture(
    picture: Picture | None,
    objects: Sequence[Drawable],
    levels: list[Patch] | None = None,
    foreground: Patch | None = None,
) -> bytes | None:
    """A small plot as PNG. None makes a notebook show the repr."""
    if picture is None:
        return None
    file = io.BytesIO()
    plot(picture, objects, levels, foreground, max_side=NOTEBOOK_SIDE).save(file, "PNG")
    return file.getvalue()


def _backdrop(picture: Picture, min_side: int, max_side: int | None) -> tuple[NDArray[np.uint8], float]:
    """A new sRGB copy of the photo to draw on, and its scale."""
    if max_side is not None and max_side < 1:
        raise SalientError(f"Expected max_side of 1 or more, got {max_side!r}.")
    longest = max(picture.width, picture.height)
    scale = min(max(longest, min_side), max_side or max(longest, min_side)) / longest
    size = (max(round(picture.width * scale), 1), max(round(picture.height * scale), 1))
    if picture.preview.shape[1] >= size[0]:
        return resize(picture.preview, size), scale
    return np.require(array_to_srgb(resize(picture.pixels, size), picture.profile), requirements="W"), scale


def _colour(obj: Drawable) -> tuple[int, int, int]:
    """In a video an object keeps its colour while its rank changes."""
    return COLOURS[(obj.rank - 1 if obj.track_id is None else obj.track_id) % len(COLOURS)]


def _scaled(inside: NDArray[np.bool_], box: Box, scale: float, size: Size) -> tuple[NDArray[np.uint8], Box]:
    x0, y0 = min(round(box[0] * scale), size[0] - 1), min(round(box[1] * scale), size[1] - 1)
    box = (x0, y0, max(round(box[2] * scale), x0 + 1), max(round(box[3] * scale), y0 + 1))
    return np.asarray(cv2.resize(inside.view(np.uint8), shape(box)[::-1])), box


def _outlines(inside: NDArray[np.uint8], box: Box) -> Sequence[cv2.typing.MatLike]:
    return cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=box[:2])[0]


def _stroke(
    canvas: NDArray[np.uint8],
    outlines: Sequence[cv2.typing.MatLike],
    colour: tuple[int, int, int],
    width: float,
    dotted: bool = False,
) -> None:
    """A dark rim keeps a line visible on any background."""
    if dotted:
        width *= 2
        lines = [point[[0, 0]] for outline in outlines for point in outline[:: round(3.5 * width)]]
    else:
        lines = [cv2.approxPolyDP(outline, 0.7, True) for outline in outlines]
    for ink, thickness in ((BLACK, max(1.6 * width, width + 1)), (colour, width)):
        cv2.polylines(canvas, lines, True, ink, max(round(thickness), 1), cv2.LINE_AA)


def _label(image: Image.Image, objects: Sequence[Drawable], scale: float, unit: float) -> None:
    """Puts each label at the top of its object, or failing that on it, clear of the labels of higher rank."""
    from PIL import ImageDraw  # It loads FreeType, which only a plot should wait for.

    draw, font = ImageDraw.Draw(image), _font(round(15 * unit))
    height, pad = round(21 * unit), round(5 * unit)
    placed: list[tuple[Box, str, Drawable]] = []
    for obj in objects:
        track = "" if obj.track_id is None else f" #{obj.track_id}"
        text = " ".join(f"{obj.rank} {obj.label or 'object'}{track}".split())
        if font.getlength(text) + 2 * pad > image.width:
            text = str(obj.rank)
        width = round(font.getlength(text)) + 2 * pad
        x, y = (round(value * scale) for value in obj.anchor)
        # Straight above the anchor, where the mask ends: the label touches the object and hides no face.
        column = obj.box_mask[:, obj.anchor[0] - obj.box[0]]
        top = round((obj.box[1] + int(column.argmax())) * scale)
        left = max(min(x - width // 2, image.width - width), 0)
        rows = [top - height, top, *(y + step * height for step in (0, 1, -1, 2, -2, 3, -3))]
        spots = [
            (left, row, left + width, row + height)
            for row in (max(min(row, image.height - height), 0) for row in rows)
        ]
        free = (spot for spot in spots if not any(overlap(spot, other) for other, _, _ in placed))
        placed.append((next(free, spots[0]), text, obj))
    for spot, text, obj in reversed(placed):
        draw.rounded_rectangle(spot, pad, _colour(obj), BLACK, max(round(unit), 1))
        draw.text(((spot[0] + spot[2]) / 2, (spot[1] + spot[3]) / 2), text, BLACK, font, "mm")


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    from PIL import ImageFont

    return ImageFont.load_default(size)
