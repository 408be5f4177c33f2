"""Made-up photos, profiles and predictions, so that the right answer is known."""

import io
import struct

import cv2
import numpy as np
import pytest
from PIL import Image

from salient_sdk.images import load_image
from salient_sdk.prediction import Instance, Prediction
from salient_sdk.results import build_scene

BOXES = ((0.1, 0.2, 0.4, 0.9), (0.6, 0.1, 0.9, 0.5), (0.55, 0.6, 0.75, 0.9))
LABELS = ("person", None, "cup")


def _predict(boxes=BOXES, labels=LABELS, gaze=(0.25, 0.3), grid=(48, 64)):
    """An ellipse in each box, the first two salient, and a spot of attention."""
    y, x = np.indices(grid, dtype=np.float32) + 0.5
    x, y = x / grid[1], y / grid[0]
    ellipses = [
        12 * (1 - np.hypot((2 * x - x0 - x1) / (x1 - x0), (2 * y - y0 - y1) / (y1 - y0)))
        for x0, y0, x1, y1 in boxes
    ]
    instances = tuple(
        Instance(box, logits, label, confidence=0.5 + 0.2 * i, score=0.9 - 0.2 * i, salient=i < 2)
        for i, (box, logits, label) in enumerate(zip(boxes, ellipses, labels, strict=False))
    )
    attention = np.exp(-((x - gaze[0]) ** 2 + (y - gaze[1]) ** 2) / 0.01)
    return Prediction(
        instances,
        saliency=np.max([np.full(grid, -9, np.float32), *ellipses[:2]], axis=0),
        attention=attention,
        regions=np.stack([0 * attention, 10 * attention - 2, 20 * attention - 8]),
        restriction=10 * attention - 4,
    )


@pytest.fixture(scope="session")
def predict():
    return _predict


@pytest.fixture(scope="session")
def pixels():
    """160x120 of smooth colour with no symmetry, which lossy formats keep well."""
    seeds = np.random.default_rng(0).integers(30, 226, (3, 4, 3), dtype=np.uint8)
    array = cv2.resize(seeds, (160, 120))
    array.flags.writeable = False
    return array


@pytest.fixture
def scene(pixels):
    return build_scene(load_image(pixels), _predict())


@pytest.fixture(scope="session")
def encode():
    def encode(image, format, **options):
        file = io.BytesIO()
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
        return file.getvalue()

    return encode


@pytest.fixture(scope="session")
def store_turned():
    """Gives the image as a camera would store it under an EXIF orientation, and that EXIF."""

    def store(upright, orientation):
        stored = {
            1: upright,
            2: upright[:, ::-1],
            3: upright[::-1, ::-1],
            4: upright[::-1],
            5: upright.swapaxes(0, 1),
            6: np.rot90(upright),
            7: upright[::-1, ::-1].swapaxes(0, 1),
            8: np.rot90(upright, -1),
        }[orientation]
        exif = Image.Exif()
        exif[0x0112] = orientation
        return Image.fromarray(stored), exif

    return store


@pytest.fixture(scope="session")
def swapped_profile():
    """sRGB with the red and blue primaries exchanged: its (r, g, b) shows as sRGB's (b, g, r)."""
    from PIL import ImageCms

    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = (profile.index(tag, 128) for tag in (b"rXYZ", b"bXYZ"))
    struct.pack_into("4s", profile, red, b"bXYZ")
    struct.pack_into("4s", profile, blue, b"rXYZ")
    return bytes(profile)
