"""The bodies of requests and answers, as the OpenAPI schema describes them. `products` makes the answers."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel, Field

from salient_sdk.server.uploads import FIELD

Box = tuple[int, int, int, int]


class Error(BaseModel):
    error: str = Field(description="The cause, and the fix where there is one.")


class Health(BaseModel):
    status: str
    preset: str
    device: str


class Mask(BaseModel):
    """COCO's run-length encoding."""

    size: tuple[int, int] = Field(description="Height and width.")
    counts: str


class RankedObject(BaseModel):
    rank: int
    score: float
    label: str | None
    confidence: float
    box: Box = Field(description="x0, y0, x1, y1 in pixels of the upright image.")
    salient: bool
    track_id: int | None
    area: int
    centroid: tuple[float, float]
    anchor: tuple[int, int]
    polygons: list[list[tuple[int, int]]]
    mask: Mask


class AreaShare(BaseModel):
    name: str
    box: Box
    share: float = Field(description="Of all gaze, 0..1.")


class _OfImage(BaseModel):
    source: str | None = Field(description="The file name in a multipart form.")
    width: int
    height: int
    focal_point: tuple[float, float] = Field(description="x and y as shares of the width and height.")


class Scene(_OfImage):
    """What `salient infer --json` prints."""

    version: int = Field(alias="schema")
    first_frame_only: bool = Field(description="The file has more frames or pages, which were not analysed.")
    timestamp: float | None
    frame: int | None
    steered: bool = Field(description="Whether labels chose the objects.")
    objects: list[RankedObject] | None
    faces: list[Box] | None
    salient_mask: Mask | None
    regions: list[Mask] | None
    areas: list[AreaShare] = Field([], description="Only if some were asked for.")


class Crop(BaseModel):
    size: tuple[int, int]
    box: Box


class Crops(_OfImage):
    """What `salient crop --json` prints."""

    crops: list[Crop]


_BYTES = {"type": "string", "format": "binary"}

IMAGE_BODY = {
    "requestBody": {
        "required": True,
        "description": f"The image file, under any Content-Type, or a form with it in the field `{FIELD}`.",
        "content": {
            "application/octet-stream": {"schema": _BYTES},
            "multipart/form-data": {
                "schema": {"type": "object", "required": [FIELD], "properties": {FIELD: _BYTES}}
            },
        },
    }
}

PICTURE = {"description": "An image file.", "content": {"image/*": {"schema": _BYTES}}}

ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": Error, "description": description}
    for status, description in {
        400: "The body is empty, or a damaged form.",
        401: "The key is missing or wrong.",
        403: "The request came from another origin.",
        408: "The upload stalled.",
        413: "The body or the image is too large.",
        422: "An option is wrong, the image cannot be read, or it has no such result.",
        503: "The server is busy. See Retry-After.",
    }.items()
}
