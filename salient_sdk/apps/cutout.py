"""Takes a foreground off its background."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from salient_sdk.errors import SalientError
from salient_sdk.images import Picture
from salient_sdk.images.colour import from_srgb
from salient_sdk.images.geometry import Box, overlap, shape, slices, tiles

Colour = str | tuple[int, int, int]
"""A CSS colour such as "white" or "#ff8800", or sRGB values in 0..255."""

TILE = 256


def cut_out(
    picture: Picture, matte: NDArray[np.uint8], box: Box, background: Colour | None, trim: bool
) -> Image.Image:
    """The photo under a matte that covers `box`, with its colour profile and dpi, and no other metadata.

    Where the matte is empty there is nothing to trim to, and the image keeps its size.
    """
    fill = None if background is None else from_srgb(parse_colour(background), picture.profile)
    if picture.alpha is not None:
        matte = np.minimum(matte, picture.alpha[slices(box)])
    x, y, columns, rows = cv2.boundingRect(matte)
    used = (box[0] + x, box[1] + y, box[0] + x + columns, box[1] + y + rows)
    frame = used if trim and columns else (0, 0, picture.width, picture.height)
    # What was cut away must not survive under zero alpha, so the image starts blank.
    result = Image.new("RGBA" if fill is None else "RGB", shape(frame)[::-1], fill or 0)
    for tile in tiles(used, TILE):
        alpha = matte[slices(tile, box)]
        if alpha.any():
            colours = _foreground(picture, matte, box, tile)
            if picture.alpha is not None:
                colours = _off_white(colours, picture.pixels[slices(tile)], picture.alpha[slices(tile)])
            piece = Image.fromarray(np.dstack([cv2.copyTo(colours, alpha), alpha]))
            result.paste(piece, (tile[0] - frame[0], tile[1] - frame[1]), None if fill is None else piece)
    return picture.tag(result)


def parse_colour(colour: Colour) -> tuple[int, int, int]:
    """The sRGB values of a colour."""
    try:
        red, green, blue = ImageColor.getrgb(colour)[:3] if isinstance(colour, str) else map(int, colour)
        bytes([red, green, blue])
    except (ValueError, TypeError):
        raise SalientError(
            f'Expected a colour such as "white", "#ff8800" or (255, 136, 0), got {colour!r}.'
        ) from None
    return red, green, blue


def _off_white(
    colours: NDArray[np.uint8], pixels: NDArray[np.uint8], alpha: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """Gives pixels that were translucent in the file their own colour back; loading laid them on white."""
    own = ~cv2.divide(~pixels, cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB), scale=255).astype(np.uint8)
    return np.where(alpha[..., None] < 255, own, colours)


def _foreground(picture: Picture, matte: NDArray[np.uint8], box: Box, tile: Box) -> NDArray[np.uint8]:
    """The tile's colours with the old background taken out of the soft edge, where it would show as a fringe.

    After blur fusion (Forte and Pitie 2021).
    """
    if matte[slices(tile, box)].min() == 255:
        return picture.pixels[slices(tile)]
    radius = min(max(max(picture.width, picture.height) // 150, 3), 48)
    window = overlap((tile[0] - radius, tile[1] - radius, tile[2] + radius, tile[3] + radius), box) or tile
    colours = picture.pixels[slices(window)].astype(np.float32)
    alpha = matte[slices(window, box)] * np.float32(1 / 255)
    kernel, inner = (2 * radius + 1, 2 * radius + 1), slices(tile, window)

    def typical(share: NDArray[np.float32]) -> NDArray[np.float32]:
        """The mean colour nearby, of the pixels that are most surely on one side."""
        weight = cv2.cvtColor(np.square(np.square(share)) + 1e-5, cv2.COLOR_GRAY2RGB)
        return np.asarray(cv2.blur(colours * weight, kernel)[inner] / cv2.blur(weight, kernel)[inner])

    front, back = typical(alpha), typical(1 - alpha)
    opacity = cv2.cvtColor(alpha[inner], cv2.COLOR_GRAY2RGB)
    front += opacity * (colours[inner] - back - opacity * (front - back))
    return (front + 0.5).clip(0, 255).astype(np.uint8)
