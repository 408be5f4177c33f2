"""Sizes and areas, as they are written on a command line or in a URL."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from salient_sdk.errors import SalientError
from salient_sdk.images.geometry import Size

_EDGE = r" *(\d{1,9}|\d{1,3}(?:\.\d+)?%) *"


def parse_size(text: str) -> Size:
    """The width and height in "400x300"."""
    sides = re.fullmatch(r"([1-9][0-9]{0,8})[xX]([1-9][0-9]{0,8})", text)
    if not sides:
        raise SalientError(f"expected a size such as 400x400, got {text!r}")
    return int(sides[1]), int(sides[2])


@dataclass(frozen=True)
class Area:
    """A named box. Each of its edges x0, y0, x1, y1 is whole pixels, or a percentage such as "12.5%"."""

    name: str
    edges: tuple[str, ...]

    def box(self, width: int, height: int) -> list[int]:
        """Its part within an image of that size, in pixels."""
        return [
            min(side, round(float(edge[:-1]) * side / 100) if edge.endswith("%") else int(edge))
            for edge, side in zip(self.edges, (width, height) * 2, strict=True)
        ]


def parse_areas(texts: Iterable[str]) -> tuple[Area, ...]:
    """The area in each "NAME=X0,Y0,X1,Y1"."""
    areas: dict[str, Area] = {}
    for text in texts:
        name, _, box = text.rpartition("=")
        found = re.fullmatch(",".join([_EDGE] * 4), box, re.ASCII)
        if not (name and found):
            raise SalientError(
                "expected NAME=X0,Y0,X1,Y1 in whole pixels or percent, "
                f"such as logo=20,20,200,80 or top=0,0,100%,50%, got {text!r}"
            )
        edges = found.groups()
        for start, end in (edges[::2], edges[1::2]):
            # Pixels cannot be compared with a percentage before the image is known, unless one is 0.
            low, high = float(start.rstrip("%")), float(end.rstrip("%"))
            if high == 0 or (start.endswith("%") == end.endswith("%") and high <= low):
                raise SalientError(f"the area {text!r} is empty: X1,Y1 is its far corner, not its size")
        if name in areas:
            raise SalientError(f"two areas are named {name!r}")
        areas[name] = Area(name, edges)
    return tuple(areas.values())
