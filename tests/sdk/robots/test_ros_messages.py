import cv2
import numpy as np
import pytest

from salient_sdk.depth import Intrinsics
from salient_sdk.errors import ImageError
from salient_sdk.images import load_image
from salient_sdk.integrations.ros.inputs import depth_from, image_from, intrinsics_from, locate
from salient_sdk.integrations.ros.outputs import TYPES, to_messages

RGB = np.random.default_rng(0).integers(0, 256, (5, 7, 3), dtype=np.uint8)
GREY, CLEAR = RGB[..., 0], np.zeros((5, 7, 1), np.uint8)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "pixels", "expected"),
    [
        ("rgb8", RGB, RGB),
        ("bgr8", RGB[..., ::-1], RGB),
        ("rgba8", np.dstack([RGB, CLEAR]), RGB),
        ("bgra8", np.dstack([RGB[..., ::-1], CLEAR]), RGB),
        ("mono8", GREY, np.dstack([GREY] * 3)),
        ("mono16", GREY.astype("<u2") * 257, np.dstack([GREY] * 3)),
        ("mono16", (GREY.astype("u2") << 8).astype(">u2"), np.dstack([GREY] * 3)),
        ("mono16", GREY.astype("<u2") << 4, np.dstack([GREY] * 3)),
    ],
)
def test_every_encoding_gives_the_same_picture(messages, encoding, pixels, expected, padding):
    assert np.array_equal(image_from(messages.image(pixels, encoding, padding=padding)), expected)


@pytest.mark.parametrize(
    ("encoding", "tile"),
    [
        ("bayer_rggb8", [[200, 100], [100, 50]]),
        ("bayer_bggr8", [[50, 100], [100, 200]]),
        ("bayer_gbrg8", [[100, 50], [200, 100]]),
        ("bayer_grbg8", [[100, 200], [50, 100]]),
        ("yuv422", [[[91, 123], [175, 123]]]),
        ("yuv422_yuy2", [[[123, 91], [123, 175]]]),
    ],
)
def test_raw_camera_encodings_keep_their_colour(messages, encoding, tile):
    tile = np.array(tile, np.uint8)
    pixels = np.tile(tile, (4, 4, 1)[: tile.ndim])
    assert image_from(messages.image(pixels, encoding))[2, 2].tolist() == pytest.approx([200, 100, 50], abs=2)


def test_a_compressed_image_keeps_its_colours(messages):
    assert np.array_equal(load_image(image_from(messages.compressed(RGB))).pixels, RGB)


def test_a_wrong_image_names_the_cause(messages):
    with pytest.raises(ImageError, match="encoding '32FC1'"):
        image_from(messages.image(GREY.astype("f4"), "32FC1"))
    with pytest.raises(ImageError, match="do not hold a 7x5 rgb8 image"):
        image_from(messages.image(GREY, "rgb8"))
    with pytest.raises(ImageError, match="16UC1 millimetres or 32FC1 metres"):
        depth_from(messages.image(RGB, "rgb8"))


def test_camera_info_follows_binning_and_the_region_of_interest(messages):
    info = messages.camera_info(640, 480)
    assert intrinsics_from(info, 640, 480) == Intrinsics(100, 100, 319.5, 239.5)
    with pytest.raises(ImageError, match="describes images of"):
        intrinsics_from(info, 320, 240)
    info.binning_x = info.binning_y = 2
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 100, 40, 400, 300
    assert intrinsics_from(info, 200, 150) == Intrinsics(50, 50, 109.75, 99.75)


def test_depth_of_another_moment_or_camera_is_not_used(messages, colour_model, frames):
    scene, image = colour_model.analyze(frames[0]), messages.image(frames[0], "rgb8", 1.0)
    info, depth = messages.camera_info(), np.full((120, 160), 2, ">f4")
    found = locate(scene, image, messages.image(depth, "32FC1", 1.02, padding=1), info)
    assert np.allclose(found, [(-1.1, -0.7, 2), (0.8, 0.6, 2)])
    assert locate(scene, image, messages.image(depth, "32FC1", 1.2), info) is None
    with pytest.raises(ImageError, match="aligned"):
        locate(scene, image, messages.image(depth, "32FC1", frame_id="infrared"), info)


def test_outputs_are_in_rank_order_under_the_inputs_header(messages, colour_model, frames):
    scene, image = colour_model.analyze(frames[0]), messages.image(frames[0], "rgb8", 12.25)
    out = to_messages(scene, image, [None, (1.0, 2.0, 3.0)], messages.make, TYPES)
    assert [message.header for message in out.values()] == [image.header] * 4
    red, blue = out["detections"].detections
    assert (red.results[0].hypothesis.class_id, red.results[0].hypothesis.score) == ("red", 0.9)
    assert (blue.bbox.center.position.x, blue.bbox.center.position.y, blue.bbox.size_x) == (120, 90, 40)
    assert np.isnan(red.results[0].pose.pose.position.z)
    assert out["poses"].poses[1] == blue.results[0].pose.pose
    assert out["poses"].poses[1].position.z == 3
    labels, regions = (out[name].data.reshape(120, 160) for name in ("labels", "regions"))
    assert (labels[20, 20], labels[90, 120], labels[0, 0]) == (1, 2, 0)
    assert cv2.countNonZero(labels) == sum(obj.area for obj in scene.ranking)
    assert (regions[60, 10], regions[60, 150]) == (2, 0)


def test_our_detections_have_the_type_hash_of_ros(messages):
    from salient_sdk.integrations.ros.bag_types import typestore

    published = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    assert typestore().hash_rihs01(TYPES["detections"]) == published
