"""An upright photo that owns its pixels."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from salient_sdk.lazy import LazyAttributes, lazy

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL import Image


class Picture(LazyAttributes):
    """A decoded image. It shares no memory or file with its source, and its arrays must not be changed.

    Attributes:
        width, height: The size of the upright image.
        preview: uint8 (h, w, 3) sRGB, what the network sees. It may be smaller than the image.
        source: The file's name, if it has one.
        profile: The ICC profile of `pixels`, or None for sRGB.
        dpi: Dots per inch across and down, if the file says.
        first_frame_only: Whether the file has more frames or pages than this one.
        alpha: uint8 (height, width), or None for an opaque image.
    """

    def __init__(
        self,
        size: tuple[int, int],
        preview: NDArray[np.uint8],
        pixels: NDArray[np.uint8] | Callable[[], NDArray[np.uint8]],
        *,
        source: str | None = None,
        profile: bytes | None = None,
        alpha: NDArray[np.uint8] | None = None,
        dpi: tuple[float, float] | None = None,
        first_frame_only: bool = False,
    ) -> None:
        self.width, self.height = size
        self.preview = preview
        self.source = source
        self.profile = profile
        self.alpha = alpha
        self.dpi = dpi
        self.first_frame_only = first_frame_only
        self._pixels = pixels

    @lazy
    def pixels(self) -> NDArray[np.uint8]:
        """uint8 (height, width, 3) RGB, on white where the image is transparent."""
        return self._pixels() if callable(self._pixels) else self._pixels

    def tag(self, image: Image.Image) -> Image.Image:
        """Gives an image that was made of the pixels their profile and dpi, and no other metadata."""
        tags = {name: value for name, value in (("icc_profile", self.profile), ("dpi", self.dpi)) if value}
        image.info.update(tags)
        # Most writers look only at the options of `save`, whose defaults these are.
        image.encoderinfo = tags
        return image

    def __repr__(self) -> str:
        return f"Picture({self.width}x{self.height}, source={self.source!r})"
