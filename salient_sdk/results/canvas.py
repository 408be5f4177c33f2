"""The image that results belong to."""

from __future__ import annotations

from dataclasses import dataclass

from salient_sdk.errors import ImageError
from salient_sdk.images import Picture
from salient_sdk.images.geometry import Size


@dataclass(frozen=True)
class Canvas:
    """The size and name of an image, and its pixels unless the result was loaded from JSON without them."""

    size: Size
    source: str | None
    picture: Picture | None
    first_frame_only: bool = False

    def photo(self) -> Picture:
        if self.picture is None:
            raise ImageError("JSON holds no pixels. Pass the photo too: Scene.from_dict(data, image).")
        return self.picture
