"""Who may use the server, and how much of it."""

from __future__ import annotations

from dataclasses import dataclass, field

KEY_VARIABLE = "SALIENT_API_KEY"
MEGA = 1_000_000

MAX_SIDE = 4096
"""Of a crop, a heat map or an overlay. A cut-out is at most as large as its image."""

MAX_ITEMS = 100
"""Objects, labels, areas or sizes in one request."""

RETRY = {"Retry-After": "1"}


@dataclass(frozen=True)
class Limits:
    """What one request may hold, and how many may wait.

    Attributes:
        body: Bytes of a request's body.
        pixels: Of an image. The model applies it, to the image's header.
        queue: Requests that are uploaded and wait for a worker.
        silence: Seconds for which an upload may send nothing.
    """

    body: int = 32 * MEGA
    pixels: int = 64 * MEGA
    queue: int = 32
    silence: float = 30

    @property
    def uploading(self) -> int:
        """Bytes that all unfinished uploads may hold together."""
        return 8 * self.body


@dataclass(frozen=True)
class Access:
    """With a `key`, whoever has it. Without one, this machine alone, unless `everyone` is let in."""

    key: str | None = field(default=None, repr=False)
    everyone: bool = False

    @property
    def local_only(self) -> bool:
        return not (self.key or self.everyone)
