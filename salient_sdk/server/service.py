"""From a request to its place in the pipeline."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from salient_sdk.batch import Pipeline
from salient_sdk.options import Options
from salient_sdk.results import Scene
from salient_sdk.server.settings import RETRY, Limits
from salient_sdk.server.uploads import Uploads, image_file


class Service:
    """Answers requests on the pipeline's workers. Only the event loop calls it, so it needs no lock."""

    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self.model = pipeline.model
        self._pipeline = pipeline
        self._uploads = Uploads(limits)
        self._places = pipeline.workers + limits.queue

    async def answer(self, request: Request, options: Options, make: Callable[[Scene], Response]) -> Response:
        """What `make` gives for the scene of the request's image."""
        known = _check_query(request)
        content_type = request.headers.get("content-type")

        def work(body: bytes) -> Response:
            scene = self._pipeline.scene(image_file(body, content_type, known), options)
            response = make(scene)
            if scene.first_frame_only:
                response.headers["Salient-First-Frame-Only"] = "true"
            return response

        body = await self._uploads.read(request)
        if not self._places:
            raise HTTPException(503, "The server is busy and its queue is full. Try again.", RETRY)
        self._places -= 1
        try:
            return await asyncio.wrap_future(self._pipeline.submit(work, body))
        finally:
            self._places += 1


def _check_query(request: Request) -> Collection[str]:
    """Gives the route's options. FastAPI would pass over a misspelt one, or the first of two, in silence."""
    parameters = request.app.openapi()["paths"][request.scope["path"]]["post"]["parameters"]
    repeats = {option["name"]: option["schema"].get("type") == "array" for option in parameters}
    for name in request.query_params:
        if name not in repeats:
            raise HTTPException(422, f"There is no option {name!r} here. There are {', '.join(repeats)}.")
        if not repeats[name] and len(request.query_params.getlist(name)) > 1:
            raise HTTPException(422, f"{name} is given more than once.")
    return repeats
