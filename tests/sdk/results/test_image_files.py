import io
import os
import pickle
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import AvifImagePlugin, Image

from salient_sdk.errors import ImageError
from salient_sdk.images import load_image

pytestmark = pytest.mark.filterwarnings("error::PIL.Image.DecompressionBombWarning")

FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF"]


def error(actual, expected):
    assert actual.shape == expected.shape and actual.dtype == np.uint8
    return np.abs(actual.astype(int) - expected).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(pixels, encode, store_turned, format, orientation):
    stored, exif = store_turned(pixels, orientation)
    data = encode(stored, format, exif=exif, **({"speed": 10} if format == "AVIF" else {}))
    for source in (data, Image.open(io.BytesIO(data))):
        picture = load_image(source, pixels=1000)
        assert (picture.width, picture.height) == (160, 120)
        assert error(picture.pixels, pixels) < 3
        assert error(cv2.resize(picture.preview, (160, 120)), pixels) < 4


@pytest.mark.parametrize(
    ("format", "mode", "options", "tolerance"),
    [
        ("JPEG", "RGB", {"progressive": True}, 2),
        ("JPEG", "CMYK", {}, 2),
        ("JPEG", "L", {}, 1),
        ("MPO", "RGB", {"save_all": True, "append_images": [Image.new("RGB", (160, 120))]}, 2),
        ("GIF", "RGB", {}, 4),
        ("PNG", "P", {}, 0),
        ("PNG", "1", {}, 0),
        ("PNG", "LA", {}, 0),
        ("PNG", "RGBA", {}, 0),
        ("WEBP", "RGB", {"lossless": True}, 0),
        ("TIFF", "CMYK", {"compression": "tiff_lzw"}, 0),
        ("TIFF", "LAB", {}, 0),
        ("BMP", "RGB", {}, 0),
        ("PPM", "RGB", {}, 0),
        ("JPEG2000", "RGB", {}, 0),
    ],
)
def test_formats_and_modes(pixels, encode, format, mode, options, tolerance):
    image = Image.fromarray(pixels).convert(mode)
    picture = load_image(encode(image, format, **options), pixels=1000)
    assert error(picture.pixels, np.asarray(image.convert("RGB"))) <= tolerance
    assert picture.alpha is None


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pnm"])
@pytest.mark.parametrize("colour", [True, False])
def test_16_bits_do_not_clip(pixels, suffix, colour):
    values = pixels if colour else pixels[..., :1]
    data = cv2.imencode(suffix, values[..., ::-1].astype(np.uint16) * 257)[1].tobytes()
    assert error(load_image(data).pixels, np.broadcast_to(values, pixels.shape)) == 0


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".pnm", ".jp2", None])
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("white", [255, 1023, 4095])
def test_fewer_bits_in_16_are_read_alike_despite_hot_pixels(pixels, suffix, channels, white):
    expected = pixels[..., :channels].copy()
    values = np.round(expected * (white / 255)).astype(np.uint16)
    for defect in ((7, 9), (slice(None), 80)):
        values[defect], expected[defect] = 65535, 255
    lossless = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == ".jp2" else []
    data = suffix and cv2.imencode(suffix, values[..., ::-1], lossless)[1].tobytes()
    for source in (data, Image.open(io.BytesIO(data))) if suffix else (values,):
        assert error(load_image(source).pixels, np.broadcast_to(expected, pixels.shape)) == 0


@pytest.mark.parametrize("orientation", [3, 6])
def test_a_10_bit_tiff_is_turned_once(pixels, store_turned, orientation):
    tifffile = pytest.importorskip("tifffile")
    file = io.BytesIO()
    stored = np.round(np.asarray(store_turned(pixels, orientation)[0]) * (1023 / 255)).astype(np.uint16)
    tifffile.imwrite(file, stored, extratags=[(0x0112, "H", 1, orientation)])
    assert error(load_image(file).pixels, pixels) == 0


def test_a_photo_that_is_wholly_transparent_is_refused_and_a_blank_is_not(pixels, encode):
    with pytest.raises(ImageError, match="wholly transparent"):
        load_image(encode(np.dstack([pixels, 0 * pixels[..., 0]]), "PNG"))
    assert load_image(encode(Image.new("RGBA", (4, 4)), "PNG")).pixels.min() == 255


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF"])
def test_frames_that_are_left_out_are_reported(tmp_path, pixels, encode, format):
    path = tmp_path / "pages"
    path.write_bytes(encode(pixels, format, save_all=True, append_images=[Image.new("RGB", (160, 120))]))
    with pytest.warns(UserWarning, match="pages: only the first"):
        picture = load_image(path)
    assert picture.first_frame_only and error(picture.pixels, pixels) < 4
    with Image.open(path) as image:
        image.seek(1)
        assert load_image(image).pixels.max() < 4


def test_smaller_copies_are_not_pages(pixels, encode):
    small = Image.new("RGB", (16, 12))
    small.encoderinfo = {"tiffinfo": {254: 1}}
    for format in ("TIFF", "MPO"):
        assert not load_image(encode(pixels, format, save_all=True, append_images=[small])).first_frame_only


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "CMYK", {"restart_marker_rows": 1}),
        ("MPO", "RGB", {"save_all": True, "append_images": [Image.new("RGB", (9, 9))]}),
    ],
)
def test_a_pickle_keeps_the_pixels_and_no_metadata(pixels, encode, store_turned, format, mode, options):
    stored, exif = store_turned(pixels, 6)
    exif.get_ifd(0x8825)[0x12] = "Secret datum"
    data = encode(stored.convert(mode), format, exif=exif, comment="Secret", xmp=b"Secret", **options)
    picture = load_image(data + b"Secret trailer", pixels=1000)
    pickled = pickle.dumps(picture)
    assert picture.preview.shape[1] < 160 and b"Secret" not in pickled and b"Exif" not in pickled
    assert error(pickle.loads(pickled).pixels, picture.pixels) == 0


def test_a_large_avif_does_not_hold_up_other_threads(monkeypatch, pixels, encode):
    avif, png = encode(pixels, "AVIF", speed=10), encode(pixels, "PNG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 30_000)
    decode, widths = AvifImagePlugin.AvifImageFile.load, []

    def load(image):
        widths.append(pool.submit(load_image, png).result(timeout=20).width)
        return decode(image)

    monkeypatch.setattr(AvifImagePlugin.AvifImageFile, "load", load)
    with ThreadPoolExecutor(1) as pool:
        assert error(load_image(avif).pixels, pixels) < 3
    assert set(widths) == {160} and Image.MAX_IMAGE_PIXELS == 30_000


def test_float_tiff(pixels, encode):
    data = encode(pixels[..., 0].astype(np.float32) / 255, "TIFF")
    assert error(load_image(data).pixels[..., 1], pixels[..., 0]) == 0


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_colour_under_zero_alpha_is_not_seen(pixels, encode, store_turned, format):
    alpha = np.full((120, 160), 255, np.uint8)
    alpha[:30, :50] = 0
    stored, exif = store_turned(np.dstack([pixels, alpha]), 6)
    picture = load_image(encode(stored, format, exif=exif, lossless=True, exact=True))
    assert error(picture.preview, np.where(alpha[..., None], pixels, 255)) == 0
    assert error(picture.alpha, alpha) == 0


@pytest.mark.parametrize(("format", "mode"), [("GIF", "P"), ("PNG", "P"), ("PNG", "L"), ("PNG", "I;16")])
def test_a_transparent_colour_key_is_not_seen(encode, format, mode):
    image = Image.frombytes(mode, (2, 1), b"\x01\x00\x00\x00" if mode == "I;16" else b"\x01\x00")
    if mode == "P":
        image.putpalette([0, 0, 0, 200, 0, 0])
    assert load_image(encode(image, format, transparency=1)).pixels.tolist() == [[[255] * 3, [0] * 3]]


def test_an_image_of_several_bands_keeps_every_row(encode):
    values = np.random.default_rng(0).integers(0, 256, (1100, 1000, 4), dtype=np.uint8)
    values[..., 3] = 255
    values[-1] = (255, 255, 255, 0)
    picture = load_image(encode(values, "TIFF"))
    assert error(picture.pixels, values[..., :3]) == error(picture.alpha, values[..., 3]) == 0


@pytest.mark.parametrize("orientation", [1, 6])
def test_heic(pixels, store_turned, orientation):
    heif = pytest.importorskip("pillow_heif")
    stored, exif = store_turned(pixels, orientation)
    file = io.BytesIO()
    heif.encode("RGB", stored.size, stored.tobytes(), file, exif=exif.tobytes(), quality=90)
    assert error(load_image(file).pixels, pixels) < 3


def test_heic_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ImageError, match=r"heif extra"):
        load_image(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(100))


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_the_network_sees_srgb_and_the_photo_keeps_its_profile(pixels, encode, swapped_profile, format):
    picture = load_image(encode(pixels[..., ::-1], format, icc_profile=swapped_profile), pixels=4000)
    assert picture.preview.shape == (60, 80, 3)
    assert error(picture.preview, cv2.resize(pixels, (80, 60))) < 2
    assert error(picture.pixels, pixels[..., ::-1]) < 2
    assert picture.profile == swapped_profile


def test_damaged_metadata_is_ignored(pixels, encode, swapped_profile):
    data = encode(pixels, "PNG", icc_profile=swapped_profile[:140], exif=b"Exif\0\0nonsense")
    assert error(load_image(data).preview, pixels) == 0


@pytest.mark.parametrize("name", ["a.jpg", "A.PNG", "no extension", "写真 [red]'.png"])
def test_names_do_not_matter(tmp_path, pixels, encode, name):
    path = tmp_path / name
    path.write_bytes(encode(pixels, "PNG"))
    with path.open("rb") as file:
        for source in (path, str(path), file):
            picture = load_image(source)
            assert picture.source == str(path)
            assert error(picture.pixels, pixels) == 0
        assert not file.closed


def test_bytes_and_pipes(pixels, encode):
    data = encode(pixels, "JPEG")
    read, write = os.pipe()
    os.write(write, data)
    os.close(write)
    with open(read, "rb") as pipe:
        for source in (bytearray(data), memoryview(data), io.BytesIO(data), pipe):
            picture = load_image(source, pixels=1000)
            assert picture.source is None
            assert error(picture.pixels, pixels) < 2


def test_a_large_jpeg_decodes_small_and_outlives_its_file(tmp_path, pixels):
    large = cv2.resize(pixels, (1601, 1203))
    path = tmp_path / "large.jpg"
    Image.fromarray(large).save(path)
    picture = load_image(path, pixels=100_000)
    path.write_bytes(b"gone")
    assert picture.preview.shape == (301, 401, 3)
    assert (picture.width, picture.height) == (1601, 1203)
    assert error(picture.pixels, large) < 2
    stored = pickle.dumps(picture)
    assert len(stored) < large.nbytes / 8
    assert error(pickle.loads(stored).pixels, picture.pixels) == 0


def test_a_pillow_image_is_left_as_it_was(pixels, encode, store_turned):
    stored, exif = store_turned(pixels, 6)
    image = Image.open(io.BytesIO(encode(stored, "JPEG", exif=exif)))
    picture = load_image(image, pixels=100)
    assert image.size == (120, 160) and image.getexif()[0x0112] == 6
    image.paste(0, (0, 0, 120, 160))
    assert error(picture.pixels, pixels) < 2


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kept", [0.02, 0.7])
def test_truncated_files(pixels, encode, format, kept):
    data = encode(pixels, format)
    with pytest.raises(ImageError):
        load_image(data[: int(len(data) * kept)], pixels=1000)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "Not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "Not an image"),
        ("missing.jpg", r"missing\.jpg: No such file"),
        (".", "Is a directory"),
        (io.StringIO("text"), '"rb"'),
        (None, "got NoneType"),
    ],
)
def test_what_is_not_an_image(source, message):
    with pytest.raises(ImageError, match=message):
        load_image(source)


def test_too_many_pixels_are_refused_from_the_header(pixels, encode):
    data = bytearray(encode(pixels, "PNG"))
    struct.pack_into(">II", data, 16, 20000, 15000)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    with pytest.raises(ImageError, match="20000x15000 pixels, more than max_pixels=200,000,000"):
        load_image(data)


def test_a_jpeg_that_pillow_would_warn_about_loads_silently(monkeypatch, encode, recwarn):
    data = encode(Image.new("RGB", (1600, 1400)), "JPEG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 2_000_000)
    assert load_image(data).width == 1600
    assert not recwarn.list


@pytest.mark.parametrize("format", FORMATS)
def test_only_our_limit_counts_and_pillows_stays(monkeypatch, encode, format):
    data = encode(Image.new("RGB", (1600, 1400)), format, **({"speed": 10} if format == "AVIF" else {}))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1_100_000)
    assert load_image(data, max_pixels=1600 * 1400, pixels=1000).pixels.shape == (1400, 1600, 3)
    assert Image.MAX_IMAGE_PIXELS == 1_100_000
    with pytest.raises(ImageError, match="max_pixels"):
        load_image(data, max_pixels=1600 * 1400 - 1)
