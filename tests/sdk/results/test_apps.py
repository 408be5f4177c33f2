import io

import cv2
import numpy as np
import pytest
from PIL import Image

from salient_sdk.apps.plot import COLOURS
from salient_sdk.errors import SalientError
from salient_sdk.images import load_image
from salient_sdk.prediction import Prediction
from salient_sdk.results import build_scene


@pytest.fixture(scope="module")
def blank():
    return load_image(np.zeros((600, 800), np.uint8))


def test_crop_keeps_the_first_object_whole(blank, predict):
    scene = build_scene(blank, predict([(0.62, 0.2, 0.98, 0.8)], ["cup"], gaze=(0.7, 0.5)))
    x0, y0, x1, y1 = scene.crop(9 / 16)
    assert (x1 - x0, y0, y1) == (338, 0, 600)
    assert x0 <= 496 and x1 >= 784


def test_crop_keeps_the_top_of_a_head(blank, predict):
    scene = build_scene(blank, predict([(0.4, 0.2, 0.6, 1)], ["person"], gaze=(0.5, 0.4)))
    _, y0, _, y1 = scene.crop(3)
    assert y0 <= 120 and y1 >= 300


def test_without_objects_crop_and_focal_point_follow_attention(blank, predict):
    scene = build_scene(blank, predict(boxes=(), gaze=(0.7, 0.3)))
    x0, _, x1, _ = scene.crop(0.5)
    assert (x0 + x1) / 2 == pytest.approx(560, abs=4)
    assert scene.focal_point == pytest.approx((0.7, 0.3), abs=0.01)


def test_with_nothing_to_go_by_the_middle_is_kept(blank):
    scene = build_scene(blank, Prediction(attention=np.zeros((6, 8), np.float32)))
    assert scene.crop(1) == (100, 0, 700, 600)
    assert scene.crop(4 / 3) == (0, 0, 800, 600)
    assert scene.focal_point == (0.5, 0.5)


@pytest.mark.parametrize("size", [(20, 40), (300, 600)])
def test_thumbnail_is_the_crop(pixels, predict, encode, size):
    large = cv2.resize(pixels, (1600, 1200))
    scene = build_scene(load_image(encode(large, "JPEG"), pixels=10_000), predict())
    expected = Image.fromarray(large).crop(scene.crop(0.5)).resize(size)
    assert np.abs(np.asarray(scene.thumbnail(size), int) - expected).mean() < 2


@pytest.mark.parametrize(
    "call",
    [
        lambda scene: scene.crop(0),
        lambda scene: scene.crop(float("nan")),
        lambda scene: scene.crop("16:9"),
        lambda scene: scene.thumbnail(400),
        lambda scene: scene.thumbnail((0, 10)),
        lambda scene: scene.thumbnail((10**6, 10**6)),
        lambda scene: scene.cutout("no such colour"),
        lambda scene: scene.cutout((0, 0, 300)),
        lambda scene: scene.plot(max_side=0),
    ],
)
def test_bad_arguments(scene, call):
    with pytest.raises(SalientError, match=r"Expected .*, got"):
        call(scene)


def test_cutout(scene, pixels):
    rgba = np.asarray(scene.cutout())
    alpha = rgba[..., 3]
    assert np.mean((alpha > 127) != scene.segmentation.mask) < 0.01
    assert 0 < np.mean((alpha > 0) & (alpha < 255)) < 0.2
    np.testing.assert_array_equal(rgba[alpha == 255, :3], pixels[alpha == 255])
    assert not rgba[alpha == 0].any()


def test_cutout_of_one_object_trimmed_on_a_colour(scene, pixels):
    cup = scene.ranking[2]
    assert cup.cutout().getchannel("A").getbbox() == cup.box
    image = cup.cutout("#ff8800", trim=True)
    assert (image.mode, image.size) == ("RGB", (32, 36))
    assert image.getpixel((0, 0)) == (255, 136, 0)
    assert image.getpixel((16, 18)) == tuple(pixels[90, 104])


def test_cutout_of_nothing_is_transparent(pixels, predict):
    image = build_scene(load_image(pixels), predict(boxes=())).cutout(trim=True)
    assert image.size == (160, 120) and not np.asarray(image).any()


def test_cutout_keeps_the_files_transparency(predict):
    rgba = np.full((120, 160, 4), (200, 100, 0, 102), np.uint8)
    assert build_scene(load_image(rgba), predict()).cutout().getpixel((40, 66)) == (200, 100, 0, 102)


def test_the_soft_edge_takes_no_colour_from_the_old_background():
    share = np.clip((np.arange(900) - 448) / 6, 0, 1)[None, :, None].repeat(40, axis=0)
    image = share * [1.0, 0, 0] + (1 - share) * [0, 1.0, 0]
    logits = np.linspace(-120, 120, 30, dtype=np.float32)[None].repeat(2, axis=0)
    rgba = np.asarray(build_scene(load_image(image), Prediction(saliency=logits)).cutout())
    soft = (rgba[..., 3] > 20) & (rgba[..., 3] < 235)
    assert soft.any() and rgba[soft, 1].mean() < 0.5 * 255 * image[soft, 1].mean()


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "TIFF", "AVIF"])
def test_written_images_keep_the_profile_and_no_exif(
    pixels, predict, encode, store_turned, swapped_profile, format
):
    stored, exif = store_turned(pixels, 6)
    exif.get_ifd(0x8825)[1] = "N"
    exif[0x010F] = "Secret maker"
    data = encode(stored, "JPEG", exif=exif, icc_profile=swapped_profile, comment="Secret", xmp=b"Secret")
    scene = build_scene(load_image(data), predict())
    for image in (scene.thumbnail((160, 120)), scene.cutout("red")):
        written = encode(image, format)
        again = Image.open(io.BytesIO(written))
        assert again.size == (160, 120) and again.info["icc_profile"] == swapped_profile
        assert b"Secret" not in written and 0x8825 not in again.getexif()
    assert scene.cutout("red").getpixel((0, 0)) == pytest.approx((0, 0, 255), abs=2)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF"])
def test_written_images_keep_the_dpi(pixels, predict, encode, store_turned, format):
    stored, exif = store_turned(pixels, 6)
    scene = build_scene(load_image(encode(stored, "JPEG", exif=exif, dpi=(300, 600)), pixels=1000), predict())
    for image in (scene.thumbnail((40, 40)), scene.cutout("red"), scene.ranking[0].cutout("red", trim=True)):
        assert Image.open(io.BytesIO(encode(image, format))).info["dpi"] == pytest.approx((600, 300), abs=0.1)
    assert "dpi" not in build_scene(load_image(encode(pixels, format)), predict()).cutout().info


@pytest.mark.parametrize("side", [400, 1600])
def test_plot_outlines_each_object_at_a_width_that_suits_the_image(predict, side):
    scene = build_scene(load_image(np.full((side, side), 90, np.uint8)), predict())
    image = np.asarray(scene.plot())
    for obj, colour in zip(scene.ranking, COLOURS, strict=False):
        x0, y0, x1, y1 = obj.box
        assert (image[y0:y1, x0:x1] == colour).all(axis=2).mean() > 0.01
    assert (image[-1, -1] == 90).all()
    assert (image.min(axis=2) > 200).any()
    assert not (np.asarray(scene.plot(regions=False)).min(axis=2) > 200).any()


def test_results_show_in_a_notebook(scene):
    for result in (scene, scene.ranking, scene.segmentation, scene.ranking[0]):
        assert Image.open(io.BytesIO(result._repr_png_())).size == (320, 240)
        assert "'person'" in repr(result)
