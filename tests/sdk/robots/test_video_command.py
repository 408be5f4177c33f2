import json
import sys
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.outputs import OutputFolder
from salient_sdk.cli.video import crop_video, infer_video, print_boxes, require_writer
from salient_sdk.errors import ImageError, SalientError
from salient_sdk.options import Options


@pytest.fixture
def infer(colour_model, capfd):
    def run(clip, out=None, as_json=False):
        item, folder = Input(clip, Path(clip.name)), out and OutputFolder(out)
        losses = infer_video(colour_model, item, folder, as_json=as_json, options=Options())
        run.losses = losses + (folder.losses if folder else [])
        return capfd.readouterr()

    return run


@pytest.fixture
def crop(colour_model, tmp_path):
    def run(clip, size=(60, 120)):
        run.losses = crop_video(colour_model, clip, [(size, tmp_path / "crop.mp4")], Options(top_k=1))
        return tmp_path / "crop.mp4"

    return run


@pytest.fixture(params=["crop", "overlay"])
def write(request, crop, infer, tmp_path):
    """Each way to the writer."""

    def overlay(clip):
        infer(clip, tmp_path / "out")
        return tmp_path / f"out/{clip.name}.overlay.mp4"

    return crop if request.param == "crop" else overlay


def pictures(path):
    with av.open(str(path)) as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def times(path):
    with av.open(str(path)) as file:
        return np.array([frame.time for frame in file.decode(video=0)])


def beep_after_first_frame(path):
    with av.open(str(path)) as file:
        for frame in file.decode(audio=0):
            wave = frame.to_ndarray()[0]
            loud = np.abs(wave) > (8000 if wave.dtype == np.int16 else 0.25)
            if loud.any():
                return frame.time + loud.argmax() / frame.sample_rate - times(path)[0]


def red_box(picture):
    return cv2.boundingRect((picture[..., 0] > 125).view(np.uint8))


def test_a_line_is_printed_for_each_frame(infer, clip):
    lines = infer(clip).out.splitlines()
    assert len(lines) == 20
    assert lines[3].split()[:5] == ["0.30", "s", "1.", "red", "#1"]
    assert [json.loads(line)["frame"] for line in infer(clip, as_json=True).out.splitlines()] == list(
        range(20)
    )


def test_a_folder_gets_the_annotated_video_and_the_json_lines(infer, clip, tmp_path):
    printed = infer(clip, tmp_path / "out", as_json=True)
    assert printed.err == ""
    assert printed.out == (tmp_path / "out/clip.mp4.jsonl").read_text() == infer(clip, as_json=True).out
    first = cv2.resize(pictures(tmp_path / "out/clip.mp4.overlay.mp4")[0], (160, 120))
    assert (first[30, 25].argmax(), first[95, 120].argmax()) == (0, 2)
    assert (first.min(axis=2) > 40).any()  # The clip itself has only pure colours.


def test_lines_that_a_user_has_edited_are_kept_but_not_printed(infer, clip, tmp_path):
    lines = infer(clip, tmp_path / "out", as_json=True).out
    (tmp_path / "out/clip.mp4.jsonl").write_text("mine")
    assert infer(clip, tmp_path / "out", as_json=True).out == lines
    assert (tmp_path / "out/clip.mp4.jsonl").read_text() == "mine"


def test_an_interrupted_run_leaves_no_output(infer, clip, colour_model, tmp_path):
    scene, calls = colour_model.scene, iter(range(20))

    def interrupted(*arguments):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return scene(*arguments)

    colour_model.scene = interrupted
    with pytest.raises(KeyboardInterrupt):
        infer(clip, tmp_path / "out")
    assert list(tmp_path.glob("out/*")) == []


def test_a_file_that_is_no_video_is_named(infer, clip):
    clip.write_bytes(clip.read_bytes()[:1000])
    with pytest.raises(ImageError, match=r"clip\.mp4: cannot be opened"):
        infer(clip)


def test_damage_is_reported_again_by_a_resumed_run(infer, clip, colour_model, tmp_path):
    with av.open(str(clip)) as file:
        packet = list(file.demux(video=0))[8]
    with clip.open("r+b") as file:
        file.seek(packet.pos)
        file.write(bytes(packet.size))
    infer(clip, tmp_path / "out")
    (loss,) = infer.losses
    assert "clip.mp4: the file is damaged" in loss
    colour_model.scene = None
    infer(clip, tmp_path / "out")
    assert infer.losses == [loss]


def test_the_crop_of_a_damaged_clip_keeps_its_times_and_has_sound_that_decodes(crop, damaged):
    path = crop(damaged(sound="aac"), (72, 48))
    assert len(crop.losses) == 1
    assert times(path)[-1] == pytest.approx(499 / 25)
    with av.open(str(path)) as file:
        assert list(file.decode(audio=0))[-1].time == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [
        ("a.mp4", "libx264", "aac"),
        ("a.ts", "libx264", "aac"),
        ("a.mov", "libx264", "pcm_s16le"),
        ("a.mkv", "libx264", "ac3"),
        ("a.avi", "mpeg4", "mp2"),
    ],
)
def test_output_is_h264_for_browsers_with_the_sound_in_step(write, make_clip, frames, name, codec, sound):
    clip = make_clip(frames, name, codec=codec, sound=sound)
    path = write(clip)
    with av.open(str(path)) as file:
        video, audio = (stream.codec_context for stream in file.streams)
        assert (video.name, video.pix_fmt, audio.name) == ("h264", "yuv420p", "aac")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert np.diff(times(path)) == pytest.approx([0.1] * 19)
    assert beep_after_first_frame(path) == pytest.approx(beep_after_first_frame(clip), abs=0.005)


@pytest.mark.parametrize(
    "settings", [{"rate": Fraction(1199433, 10000)}, {"times": np.cumsum([0, *[0.1, 0.013, 0.9] * 6, 0.1])}]
)
def test_slow_motion_and_variable_rates_keep_their_times(write, make_clip, frames, settings):
    clip = make_clip(frames, **settings)
    assert times(write(clip)) == pytest.approx(times(clip), abs=1e-5)


def test_an_avi_with_b_frames_keeps_an_even_pace(write, make_clip, frames):
    assert np.diff(times(write(make_clip(frames, "a.avi")))) == pytest.approx([0.1] * 19)


def test_a_title_that_is_not_utf8_does_no_harm(crop, clip):
    clip.write_bytes(clip.read_bytes().replace(b"Lavf", b"caf\xe9"))
    assert len(pictures(crop(clip))) == 20


def test_a_file_that_is_cut_short_gives_an_error_and_its_frames(crop, make_clip, frames):
    clip = make_clip(frames, "a.mkv", codec="mjpeg", pix_fmt="yuvj420p")
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    count = len(pictures(crop(clip)))
    (loss,) = crop.losses
    assert loss.startswith(f"{clip}: the file is damaged. {20 - count} frames are lost, at frames {count} to")


def test_odd_sides_grow_by_a_pixel(infer, crop, make_clip, frames, tmp_path):
    clip = make_clip(np.pad(frames[:2], ((0, 0), (0, 1), (0, 161), (0, 0))), pix_fmt="yuv444p")
    infer(clip, tmp_path / "out")
    assert pictures(tmp_path / "out/clip.mp4.overlay.mp4")[0].shape == (122, 322, 3)
    with pytest.warns(UserWarning, match="61x121 becomes 62x122"):
        assert pictures(crop(clip, (61, 121)))[0].shape == (122, 62, 3)


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("pixel", [1, 2])
def test_a_crop_shows_its_subject_upright_and_unstretched(
    crop, make_clip, frames, turn_clockwise, turned, pixel
):
    alone = frames[:, :, ::pixel] * np.uint8([1, 0, 0])
    clip = make_clip(alone, sample_aspect_ratio=Fraction(pixel))
    shown = pictures(crop(turn_clockwise(clip), (240, 120)) if turned else crop(clip, (120, 240)))
    assert len(shown) == 20
    for x, y, width, height in map(red_box, shown):
        assert (width, height) == pytest.approx((60, 60), abs=3)
        assert (x - 160 if turned else y - 20) == pytest.approx(0, abs=2)


@pytest.mark.parametrize(
    "settings", [{}, {"pix_fmt": "yuv420p10le"}, {"pix_fmt": "yuvj420p", "codec": "mjpeg", "name": "a.avi"}]
)
def test_colours_stay_as_they_are(write, make_clip, settings):
    clip = make_clip(np.full((2, 120, 160, 3), (20, 90, 40), np.uint8), **settings)
    assert pictures(write(clip))[0][-9, -9].tolist() == pytest.approx([20, 90, 40], abs=6)


def test_hdr_stays_marked_as_hdr(write, make_clip, frames):
    clip = make_clip(frames[:2], pix_fmt="yuv420p10le", color_primaries=9, color_trc=18, colorspace=9)
    with av.open(str(write(clip))) as file:
        encoder = file.streams.video[0].codec_context
        assert (encoder.color_primaries, encoder.color_trc) == (9, 18)


def test_each_size_is_written_and_printed(colour_model, clip, tmp_path, capfd):
    sizes = [(60, 120), (160, 40)]
    crop_video(colour_model, clip, [(size, tmp_path / f"{size[0]}.mp4") for size in sizes], Options())
    assert [pictures(tmp_path / f"{width}.mp4")[0].shape[1::-1] for width, _ in sizes] == sizes
    print_boxes(colour_model, clip, sizes, Options())
    lines = [json.loads(line) for line in capfd.readouterr().out.splitlines()]
    assert [(line["frame"], line["timestamp"]) for line in lines[:2]] == [(0, 0), (1, pytest.approx(0.1))]
    assert lines[0]["crops"][1] == {"size": [160, 40], "box": pytest.approx([0, 5, 160, 45], abs=5)}


def test_a_size_past_the_limit_is_refused(crop, clip):
    with pytest.raises(SalientError, match="at most 8192"):
        crop(clip, (8194, 100))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(SalientError, match=r"salient-sdk\[video\]"):
        require_writer()


def test_a_full_disk_is_noticed(crop, make_clip):
    resource = pytest.importorskip("resource")
    clip = make_clip(np.random.default_rng(0).integers(0, 256, (20, 120, 160, 3), dtype=np.uint8))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            crop(clip, (160, 120))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
