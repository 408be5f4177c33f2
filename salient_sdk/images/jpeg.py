"""The pixels of a JPEG, decoded when they are needed."""

from __future__ import annotations

import io
import re
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from salient_sdk.images.formats import open_header
from salient_sdk.images.pillow import read_pixels, turn

MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
"""The start of a segment, or the end of the image. Compressed data never holds one."""

COLOUR_SEGMENTS = {0xE0: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
"""The only application segments that say how to read the pixels."""

END, COMMENT = 0xD9, 0xFE


@dataclass(frozen=True, repr=False)
class LaterPixels:
    """Gives upright RGB when called. Its pickle holds the compressed pixels without the file's metadata."""

    encoded: bytes
    orientation: int
    max_pixels: int

    def __call__(self) -> NDArray[np.uint8]:
        with closing(open_header(io.BytesIO(self.encoded), self.max_pixels)) as image:
            rgb, _ = read_pixels(image)
        return turn(rgb, self.orientation)

    def __reduce__(self) -> tuple[Any, ...]:
        return LaterPixels, (_without_metadata(self.encoded), self.orientation, self.max_pixels)


def _without_metadata(encoded: bytes) -> bytes:
    """Also drops what follows the image, where phones put further pictures, clips and their own notes."""
    parts, position = [], 0
    while marker := MARKER.search(encoded, position):
        start, kind = marker.start(), marker[0][1]
        parts.append(encoded[position:start])
        if kind == END:
            return b"".join([*parts, marker[0]])
        position = start + 2 + int.from_bytes(encoded[start + 2 : start + 4], "big")
        metadata = 0xE0 <= kind <= 0xEF or kind == COMMENT
        if not metadata or encoded.startswith(COLOUR_SEGMENTS.get(kind, ()), start + 4):
            parts.append(encoded[start:position])
    return b"".join([*parts, encoded[position:]])
