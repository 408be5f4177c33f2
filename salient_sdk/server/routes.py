"""The routes under /v1. Each takes the options of its command, under the same names."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from PIL import Image

from salient_sdk.apps.cutout import parse_colour
from salient_sdk.errors import SalientError
from salient_sdk.options import Options
from salient_sdk.products.arguments import parse_areas, parse_size
from salient_sdk.products.documents import crops_document, json_line, scene_document
from salient_sdk.products.pictures import ENCODERS, VIEW_SIDE, cut_out, encode, holds_alpha
from salient_sdk.results import Scene
from salient_sdk.server import schemas
from salient_sdk.server.service import Service
from salient_sdk.server.settings import MAX_ITEMS, MAX_SIDE

Format = Annotated[Literal["jpg", "jpeg", "png", "webp", "avif", "tif", "tiff"], Query(alias="format")]
Labels = Annotated[
    list[str],
    Query(alias="label", default_factory=list, max_length=MAX_ITEMS, description="Rank only these classes."),
]
MaxSide = Annotated[int, Query(ge=1, le=MAX_SIDE, description="A larger image is scaled down to this.")]


def _service(request: Request) -> Service:
    return request.app.state.service


async def _options(
    request: Request,
    labels: Labels,
    top_k: Annotated[int, Query(ge=1, le=MAX_ITEMS, description="The most objects to rank.")] = 5,
    min_confidence: Annotated[
        float | None, Query(ge=0, le=1, description="Default: the preset's own.")
    ] = None,
    restrict_regions: Annotated[bool, Query(description="Keep regions to the salient area.")] = True,
) -> Options:
    return _service(request).model.options(
        top_k=top_k, labels=labels or None, min_confidence=min_confidence, restrict_regions=restrict_regions
    )


InferOptions = Annotated[Options, Depends(_options)]


def _json(describe: Callable[[Scene], object]) -> Callable[[Scene], Response]:
    return lambda scene: Response(json_line(describe(scene)), media_type="application/json")


def _picture(extension: str, draw: Callable[[Scene], Image.Image]) -> Callable[[Scene], Response]:
    suffix = f".{extension}"
    kind = f"image/{ENCODERS[suffix]['format'].lower()}"
    return lambda scene: Response(encode(draw(scene), suffix, scene.source), media_type=kind)


router = APIRouter(prefix="/v1", responses=schemas.ERRORS)
_route = partial(router.post, openapi_extra=schemas.IMAGE_BODY)
_picture_route = partial(_route, responses={200: schemas.PICTURE})


@_route("/analyze", response_model=schemas.Scene)
async def analyze(
    request: Request,
    options: InferOptions,
    area: Annotated[
        list[str],
        Query(
            default_factory=list,
            max_length=MAX_ITEMS,
            description="NAME=X0,Y0,X1,Y1 in pixels or percent. Its share of attention is reported.",
            examples=[["top=0,0,100%,50%"]],
        ),
    ],
) -> Response:
    """The ranked objects, faces, salient mask and regions."""
    areas = parse_areas(area)
    return await _service(request).answer(request, options, _json(lambda scene: scene_document(scene, areas)))


@_picture_route("/crop", response_model=schemas.Crops)
async def crop(
    request: Request,
    size: Annotated[
        list[str],
        Query(
            max_length=MAX_ITEMS,
            description=f"WxH, at most {MAX_SIDE} a side. With json=true it may be repeated.",
            examples=[["400x400"]],
        ),
    ],
    labels: Labels,
    zoom: Annotated[
        bool, Query(description="Crop tightly: the first object, or head and shoulders.")
    ] = False,
    as_json: Annotated[
        bool, Query(alias="json", description="Give the boxes in place of a picture.")
    ] = False,
    extension: Format = "jpg",
) -> Response:
    """A thumbnail that keeps faces and the top-ranked objects in frame."""
    service, sizes = _service(request), list(dict.fromkeys(map(parse_size, size)))
    if as_json:
        make = _json(lambda scene: crops_document(scene, sizes, zoom=zoom))
    elif len(sizes) > 1:
        raise SalientError(
            "One picture has one size. Ask for each in turn, or for their boxes with json=true."
        )
    elif max(sizes[0]) > MAX_SIDE:
        raise SalientError(f"A crop may have at most {MAX_SIDE} pixels a side, not {size[0]}.")
    else:
        make = _picture(extension, lambda scene: scene.thumbnail(sizes[0], zoom=zoom))
    return await service.answer(request, service.model.options(labels=labels or None), make)


@_picture_route("/cutout", response_class=Response)
async def cutout(
    request: Request,
    rank: Annotated[
        int | None, Query(ge=1, le=MAX_ITEMS, description="Only this object. Default: all that is salient.")
    ] = None,
    background: Annotated[str | None, Query(description="Such as white. Default: transparent.")] = None,
    trim: Annotated[bool, Query(description="Crop to what was cut out.")] = False,
    extension: Format = "png",
) -> Response:
    """The image without its background."""
    colour = None if background is None else parse_colour(background)
    if colour is None and not holds_alpha(f".{extension}"):
        raise SalientError("JPEG has no transparency. Choose format=png, or give a background.")
    make = _picture(extension, lambda scene: cut_out(scene, rank, colour, trim=trim))
    return await _service(request).answer(request, Options(top_k=rank), make)


@_picture_route("/heatmap", response_class=Response)
async def heatmap(request: Request, max_side: MaxSide = VIEW_SIDE, extension: Format = "jpg") -> Response:
    """The attention in colour, over the photo."""
    make = _picture(extension, lambda scene: scene.heatmap(max_side=max_side))
    return await _service(request).answer(request, Options(), make)


@_picture_route("/overlay", response_class=Response)
async def overlay(
    request: Request, options: InferOptions, max_side: MaxSide = VIEW_SIDE, extension: Format = "jpg"
) -> Response:
    """The photo with each object's outline, rank and name."""
    make = _picture(extension, lambda scene: scene.plot(max_side=max_side))
    return await _service(request).answer(request, options, make)
