"""Puts the server together: its routes, its page, its errors and its guard."""

import base64
import hashlib
import re
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from salient_sdk import __version__
from salient_sdk.batch import Pipeline
from salient_sdk.errors import SalientError, TooLargeError
from salient_sdk.server.guard import Guard, Linger, refusal
from salient_sdk.server.routes import router
from salient_sdk.server.schemas import Health
from salient_sdk.server.service import Service
from salient_sdk.server.settings import Access, Limits

PAGE = Path(__file__).with_name("page.html")


def create_app(pipeline: Pipeline, limits: Limits, access: Access) -> ASGIApp:
    """The ASGI application, for a model that is warm."""
    app = FastAPI(
        title="salient",
        summary="What people will look at in an image, and in what order.",
        version=__version__,
        docs_url=None,  # Both of FastAPI's viewers load their scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, SalientError, Exception), _explain
        ),
    )
    app.state.service = Service(pipeline, limits)
    # The guard checks the key. This only tells the schema of it.
    app.include_router(router, dependencies=[Depends(HTTPBearer(auto_error=False))] if access.key else None)
    html = PAGE.read_text("utf-8")
    policy = {"Content-Security-Policy": _policy(html)}

    @app.get("/healthz")
    @app.head("/healthz", include_in_schema=False)
    async def health() -> Health:
        """Answers once the model is warm, however busy it is."""
        return Health(status="ok", preset=pipeline.model.preset, device=pipeline.model.device)

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page() -> Response:
        return HTMLResponse(html, headers=policy)

    return Linger(Guard(app, access))


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return refusal(422, "; ".join(f"{fault['loc'][1]}: {fault['msg']}" for fault in error.errors()))
    if isinstance(error, SalientError):
        return refusal(413 if isinstance(error, TooLargeError) else 422, error)
    return refusal(500, "The server failed. Its log has the cause.")


def _policy(html: str) -> str:
    """Lets the page run its own script and style, call this server, and show what came back. Nothing else."""
    hashes = {
        tag: base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        for tag, code in re.findall(r"<(script|style)[^>]*>(.*?)</\1>", html, re.DOTALL)
    }
    own = "".join(f"{tag}-src 'sha256-{digest}'; " for tag, digest in hashes.items())
    return f"default-src 'none'; {own}connect-src 'self'; img-src blob: data:; base-uri 'none'; frame-ancestors 'none'"
