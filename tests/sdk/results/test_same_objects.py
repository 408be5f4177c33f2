"""The shipped model finds the same objects however a picture is stored."""

import cv2
import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="module")
def upright(photo):
    return np.asarray(Image.open(photo))[:448]


@pytest.fixture(scope="module")
def expected(model, upright):
    return model.analyze(upright)


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def assert_same_subject(scene, expected, least):
    size = (expected.width, expected.height)
    first = scene.ranking[0]
    assert first.label == expected.ranking[0].label == "person"
    for mask, truth in (
        (first.mask, expected.ranking[0].mask),
        (scene.segmentation.mask, expected.segmentation.mask),
    ):
        assert iou(cv2.resize(mask.view(np.uint8), size).view(bool), truth) > least


@pytest.mark.parametrize("orientation", range(2, 9))
def test_orientations(model, upright, expected, encode, store_turned, orientation):
    stored, exif = store_turned(upright, orientation)
    assert model.analyze(encode(stored, "PNG", exif=exif, compress_level=0)).to_dict() == expected.to_dict()


@pytest.mark.parametrize(
    "convert",
    [
        lambda image, encode: encode(image, "BMP"),
        lambda image, encode: encode(Image.fromarray(image).convert("CMYK"), "TIFF"),
        lambda image, encode: cv2.imencode(".png", image[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
        lambda image, encode: image / 255,
    ],
    ids=["bmp", "cmyk", "16-bit", "float"],
)
def test_lossless_forms(model, upright, expected, encode, convert):
    assert model.analyze(convert(upright, encode)).to_dict() == expected.to_dict()


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF", "GIF"])
def test_lossy_formats(model, upright, expected, encode, format):
    assert_same_subject(model.analyze(encode(upright, format, quality=92, speed=10)), expected, 0.85)


def test_a_colour_profile(model, upright, expected, encode, swapped_profile):
    scene = model.analyze(encode(upright[..., ::-1], "PNG", icc_profile=swapped_profile))
    assert_same_subject(scene, expected, 0.95)


def test_a_large_turned_jpeg(model, upright, expected, encode, store_turned):
    stored, exif = store_turned(cv2.resize(upright, (2560, 2240), interpolation=cv2.INTER_CUBIC), 6)
    scene = model.analyze(encode(stored, "JPEG", exif=exif))
    assert (scene.width, scene.height) == (2560, 2240)
    assert_same_subject(scene, expected, 0.85)


def test_a_reused_frame_buffer(model, upright, expected):
    frame = upright[..., ::-1].copy()
    scene = model.analyze(frame, channels="bgr")
    frame[:] = 0
    assert scene.to_dict() == expected.to_dict()
    assert scene.cutout() == expected.cutout()


@pytest.mark.parametrize("size", [(1, 1), (8, 4000), (6000, 500)])
def test_extreme_shapes(model, upright, size):
    scene = model.analyze(cv2.resize(upright, size))
    assert scene.ranking.rank_map.shape == scene.segmentation.probability.shape == size[::-1]
    assert all(obj.area > 0 for obj in scene.ranking)
