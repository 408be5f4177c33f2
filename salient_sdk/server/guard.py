"""Turns away the requests of strangers and of other sites, before any of their body is read."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

import anyio
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from salient_sdk.server.settings import KEY_VARIABLE, Access

PUBLIC = ("/", "/healthz", "/openapi.json")
"""They need no key, and tell nothing about anyone's images."""

LINGER = 10
"""Seconds for which the rest of a refused body is read and thrown away."""


def refusal(status: int, cause: object, headers: Mapping[str, str] | None = None) -> Response:
    """The form of every error."""
    return JSONResponse({"error": str(cause)}, status, headers)


class Guard:
    """ASGI middleware that applies `access`."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refuse(scope["path"], Headers(scope=scope)) or self._app)(scope, receive, send)

    def _refuse(self, path: str, headers: Headers) -> Response | None:
        host, origin, key = headers.get("host", "localhost"), headers.get("origin"), self._access.key
        # Any site can point a name of its own at 127.0.0.1, and is then of the same origin as we are.
        if self._access.local_only and not _is_local(host):
            advice = f"To serve it under other names, as behind a proxy, set {KEY_VARIABLE} or give --no-key."
            return refusal(403, f"This server answers only to localhost. {advice}")
        # A browser sends another site's form without asking, so leaving out CORS headers is not enough.
        # Behind a proxy the Host may be the proxy's own word for us; then the browser's verdict counts.
        if origin and origin.partition("://")[2] != host and headers.get("sec-fetch-site") != "same-origin":
            return refusal(403, "Pages of other origins may not use this server. Call it from your back end.")
        if key and path not in PUBLIC:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = hmac.compare_digest(given.strip().encode("latin-1"), key.encode(errors="surrogateescape"))
            if scheme.lower() != "bearer" or not right:
                cause = "The key is missing or wrong. Send it as Authorization: Bearer KEY."
                return refusal(401, cause, {"WWW-Authenticate": "Bearer"})
        return None


class Linger:
    """ASGI middleware that sends an early answer at once, but ends it only when the client has stopped sending.

    Closing sooner would reset the connection, and the client would see that in place of the answer.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = True

        async def read() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def write(message: Message) -> None:
            if unread and message["type"] == "http.response.body" and not message.get("more_body"):
                await send({**message, "more_body": True})
                with anyio.move_on_after(LINGER):
                    while unread:
                        await read()
                message = {"type": "http.response.body"}
            await send(message)

        await self._app(scope, read, write)


def _is_local(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name.rpartition(".")[2] == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
