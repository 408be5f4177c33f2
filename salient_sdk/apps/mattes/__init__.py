"""From the network's logits to the opacity of a cut-out: opaque inside, clear outside, soft along the outline."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from salient_sdk.apps.mattes.backdrop import with_products
from salient_sdk.apps.mattes.outline import opacity
from salient_sdk.apps.mattes.solid import solid_mask
from salient_sdk.images.geometry import Box, at_most
from salient_sdk.preprocess import resize

PIXELS = 160_000
"""The size of the copy on which shapes are decided. Only the outline is worked out at full size."""


def matte(
    logits: NDArray[np.float32], pixels: NDArray[np.uint8], box: Box, *, products: bool
) -> NDArray[np.uint8]:
    """Opacity inside `box`, from logits over the whole photo and its RGB (H, W, 3).

    Args:
        products: Whether a thing on a plain backdrop is kept whole when the logits hold only a part of it.
    """
    size = at_most((pixels.shape[1], pixels.shape[0]), PIXELS)
    guide = resize(pixels, size)
    mask = solid_mask(np.asarray(cv2.resize(logits, size)), guide)
    return opacity(with_products(mask, guide) if products else mask, guide, pixels, box)
