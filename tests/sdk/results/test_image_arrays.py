import numpy as np
import pytest

from salient_sdk.errors import ImageError
from salient_sdk.images import load_image


def opaque(array, white=255):
    return np.dstack([array, np.full(array.shape[:2], white, array.dtype)])


@pytest.mark.parametrize(
    ("convert", "channels"),
    [
        (lambda a: a, "rgb"),
        (lambda a: a[..., ::-1], "bgr"),
        (opaque, "rgb"),
        (lambda a: opaque(a, 0), "rgb"),
        (lambda a: opaque(a[..., ::-1], 0), "bgr"),
        (lambda a: opaque(np.round(a * (1023 / 255)).astype(np.uint16), 65535), "rgb"),
        (lambda a: opaque(a[..., ::-1]), "bgr"),
        (lambda a: a.astype(np.uint16) * 257, "rgb"),
        (lambda a: (a.astype(np.uint16) * 257).astype(">u2"), "rgb"),
        (lambda a: np.round(a * (4095 / 255)).astype(np.uint16), "rgb"),
        (lambda a: a.astype(np.uint16), "rgb"),
        (lambda a: a / 255, "rgb"),
        (lambda a: opaque(a / 255, 1).astype(np.float16), "rgb"),
        (np.asfortranarray, "rgb"),
        (lambda a: np.asfortranarray(a[..., ::-1]), "bgr"),
        (lambda a: a.repeat(2, axis=1)[:, ::2], "rgb"),
        (lambda a: a[::-1].copy()[::-1], "rgb"),
    ],
)
def test_every_layout_gives_the_same_pixels(pixels, convert, channels):
    array = convert(pixels)
    before = array.copy()
    picture = load_image(array, channels=channels)
    np.testing.assert_array_equal(picture.pixels, pixels)
    np.testing.assert_array_equal(array, before)
    assert picture.pixels.flags.c_contiguous
    assert not np.shares_memory(picture.pixels, array) and not np.shares_memory(picture.preview, array)


@pytest.mark.parametrize("index", [0, slice(0, 1)])
def test_grey(pixels, index):
    np.testing.assert_array_equal(load_image(pixels[..., index]).pixels, pixels[..., [0, 0, 0]])


def test_alpha_lays_the_image_on_white():
    array = np.array([[[9, 99, 199, 0], [0, 100, 255, 102], [1, 2, 3, 255]]], np.uint8)
    assert load_image(array).pixels.tolist() == [[[255, 255, 255], [153, 193, 255], [1, 2, 3]]]


def test_rounding_just_outside_the_range_is_accepted():
    assert load_image(np.array([[-1e-6, 1 + 1e-6]])).pixels[0, :, 0].tolist() == [0, 255]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((3, 40, 50), np.uint8), r"\(H, W, 3\).*got \(3, 40, 50\).*channels-first"),
        (np.zeros((1, 40, 50, 3), np.uint8), "batch"),
        (np.zeros(5, np.uint8), r"got \(5,\)"),
        (np.zeros((0, 50, 3), np.uint8), "empty"),
        (np.array([[0.5, np.nan]]), r"0\.\.1, got NaN"),
        (np.array([[0.5, np.inf]]), r"got 0\.5\.\.inf"),
        (np.array([[0.0, 255.0]]), r"0\.\.1, got 0\.\.255"),
        (np.array([[-1.0, 1.0]]), r"got -1\.\.1"),
        (np.zeros((4, 4), np.int64), "uint8.*got int64"),
        (np.broadcast_to(np.uint8(0), (20000, 20000)), "max_pixels"),
    ],
)
def test_errors_say_what_was_expected_and_what_came(array, message):
    with pytest.raises(ImageError, match=message):
        load_image(array)


def test_unknown_channel_order(pixels):
    with pytest.raises(ImageError, match="'yuv'"):
        load_image(pixels, channels="yuv")


def test_the_hint_for_a_tensor_is_its_own_method():
    class Tensor:
        permute = None

        def __array__(self, dtype=None, copy=None):
            return np.zeros((3, 40, 50), np.uint8)

    with pytest.raises(ImageError, match=r"tensor\.permute\(1, 2, 0\)"):
        load_image(Tensor())


def test_a_small_bright_subject_in_the_dark_keeps_its_16_bits():
    night = np.full((400, 400), 200, np.uint16)
    night[50:58, 50:58] = 128 * 257
    assert np.unique(load_image(night).pixels).tolist() == [1, 128]
