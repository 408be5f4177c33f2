"""Takes the image out of a request, in memory and within the limits."""

from __future__ import annotations

import io
from collections.abc import Collection

import anyio
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import Field, File, FormParser, parse_options_header
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from salient_sdk.server.settings import MEGA, RETRY, Limits

FIELD = "image"
MAX_PARTS = 16
HOW = f"Send the image's bytes as the body, or as the multipart field `{FIELD}`."


class Uploads:
    """Reads bodies. An upload holds no worker and no place in the queue, so a slow one is in nobody's way."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._unfinished: dict[io.BytesIO, int] = {}

    async def read(self, request: Request) -> bytes:
        self._check(int(request.headers.get("content-length", 0)))
        body = io.BytesIO()
        self._unfinished[body] = 0
        try:
            with anyio.fail_after(self._limits.silence) as timer:
                async for chunk in request.stream():
                    timer.deadline = anyio.current_time() + self._limits.silence
                    self._add(body, chunk)
        except TimeoutError:
            cause = f"The upload sent nothing for {self._limits.silence:g} seconds."
            raise HTTPException(408, cause, {"Connection": "close"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "The upload was broken off.") from None
        finally:
            self._unfinished.pop(body, None)
        if not body.tell():
            raise HTTPException(400, f"The request has no body. {HOW}")
        return body.getvalue()

    def _add(self, body: io.BytesIO, chunk: bytes) -> None:
        if not body.closed:
            self._check(body.tell() + len(chunk))
            self._unfinished[body] += body.write(chunk)
        while sum(self._unfinished.values()) > self._limits.uploading:
            # The largest gives way, or a few that have stalled could keep every new one out.
            largest = max(self._unfinished, key=self._unfinished.__getitem__)
            del self._unfinished[largest]
            largest.close()
        if body.closed:
            raise HTTPException(503, "Too many large uploads are under way. Try again.", RETRY)

    def _check(self, size: int) -> None:
        if size > self._limits.body:
            raise HTTPException(413, f"The body is larger than {self._limits.body / MEGA:g} MB (--max-mb).")


def image_file(body: bytes, content_type: str | None, options: Collection[str]) -> io.BytesIO:
    """The form's image, under its file name, or else the body itself. `options` must not be in the form."""
    kind, parameters = parse_options_header(content_type)
    boundary = parameters.get(b"boundary")
    # Clients that are told to send a form and handed raw bytes do both.
    if kind.lower() != b"multipart/form-data" or not boundary or b"--" + boundary not in body[:1024]:
        return io.BytesIO(body)
    parts: list[Field | File] = []

    def take(part: Field | File) -> None:
        parts.append(part)
        if len(parts) > MAX_PARTS:
            raise HTTPException(413, f"The form has more than {MAX_PARTS} fields.")
        if (name := (part.field_name or b"").decode(errors="replace")) in options:
            raise HTTPException(422, f"`{name}` belongs in the URL's query, not in the form.")

    try:
        # Starlette's own reader of forms would put a large file on the disk.
        parser = FormParser(
            "multipart/form-data", take, take, boundary=boundary, config={"MAX_MEMORY_FILE_SIZE": len(body)}
        )
        parser.write(body)
        parser.finalize()
    except (FormParserError, ValueError) as error:
        raise HTTPException(400, f"The multipart form is damaged: {error}") from None
    images = [part for part in parts if part.field_name == FIELD.encode()]
    if len(images) != 1:
        raise HTTPException(400, f"The form has {len(images)} whole fields named `{FIELD}`, not one. {HOW}")
    if isinstance(image := images[0], Field):
        return io.BytesIO(image.value or b"")
    image.file_object.seek(0)
    file = io.BytesIO(image.file_object.read())
    file.name = (image.file_name or b"").decode(errors="replace") or None
    return file
