import os
import pickle
import subprocess
import sys
import threading
import time
from fractions import Fraction

import cv2
import numpy as np
import pytest

from salient_sdk import video
from salient_sdk.errors import ImageError, SalientError, TooLargeError
from salient_sdk.options import Options
from salient_sdk.preprocess import network_input


def stream(model, source, **options):
    return video.stream(model, source, Options(**options))


def reading():
    return any(thread.name == "salient-frames" for thread in threading.enumerate())


def test_a_file_gives_every_frame_with_its_time_and_lasting_ids(colour_model, clip):
    scenes = list(stream(colour_model, clip))
    assert [scene.frame for scene in scenes] == list(range(20))
    assert [scene.timestamp for scene in scenes] == pytest.approx(np.arange(20) / 10)
    for index, scene in enumerate(scenes):
        assert scene.source == str(clip)
        assert [(obj.label, obj.track_id) for obj in scene.ranking] == [("red", 1), ("blue", 2)]
        assert scene.ranking[0].box[0] == pytest.approx(10 + 2 * index, abs=1)


def test_filters_come_before_top_k(colour_model, frames):
    assert [obj.label for obj in next(stream(colour_model, frames, top_k=1)).ranking] == ["red"]
    assert [obj.label for obj in next(stream(colour_model, frames, top_k=1, labels={"blue"})).ranking] == [
        "blue"
    ]


def test_a_phone_video_is_upright(colour_model, clip, turn_clockwise):
    scene = next(stream(colour_model, turn_clockwise(clip)))
    assert (scene.width, scene.height) == (120, 160)
    assert scene.ranking[0].box == pytest.approx((80, 10, 110, 40), abs=1)


@pytest.mark.parametrize("name", ["at10:30.mp4", "100%d.mp4", "видео 1.MP4"])
def test_any_file_name_works(colour_model, frames, make_clip, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    make_clip(frames[:2]).rename(name)
    assert len(list(stream(colour_model, name))) == 2


def test_a_damaged_frame_does_not_end_the_file_and_a_cut_is_reported(colour_model, frames, tmp_path):
    path = tmp_path / "clip.avi"
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 120))
    for frame in frames:
        writer.write(frame)
    writer.release()
    data = bytearray(path.read_bytes())
    starts = [at for at in range(len(data)) if data[at : at + 3] == b"\xff\xd8\xff"]
    data[starts[3] : starts[4] - 8] = bytes(starts[4] - 8 - starts[3])
    path.write_bytes(data[: starts[10] - 8])
    with pytest.warns(
        UserWarning, match=r"damaged. 11 frames are lost, at frames 3 to 19 \(0.3 s to 2.0 s\)"
    ):
        scenes = list(stream(colour_model, path))
    assert [scene.frame for scene in scenes] == [0, 1, 2, 4, 5, 6, 7, 8, 9]
    assert [scene.timestamp for scene in scenes] == pytest.approx([scene.frame / 10 for scene in scenes])


UNEVEN = np.cumsum(np.random.default_rng(0).choice([0.02, 0.04, 0.3], 500)).round(3)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("a.mp4", {}), ("a.mp4", {"codec": "mpeg4"}), ("a.mp4", {"times": UNEVEN}), ("a.mkv", {}), ("a.ts", {})],
)
def test_frames_after_damage_keep_their_index_and_the_loss_is_counted(colour_model, damaged, name, settings):
    with pytest.warns(UserWarning) as caught:
        scenes = list(stream(colour_model, damaged(name, **settings)))
    numbers = [scene.frame for scene in scenes]
    assert numbers == sorted(set(numbers))
    assert len(scenes) < 400
    assert f"{name}: " in str(caught[0].message)
    assert f" {500 - len(scenes)} frames are " in str(caught[0].message)
    for scene in scenes[:100] + scenes[-50:]:
        assert (scene.image[8, 4::8, 1] > 45) @ 2 ** np.arange(9) == scene.frame


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_is_no_damage(colour_model, make_clip, frames, name):
    times = np.cumsum([0, *[0.1, 0.03, 0.9] * 6, 0.1])
    scenes = list(stream(colour_model, make_clip(frames, name, times=times)))
    assert [scene.frame for scene in scenes] == list(range(20))
    assert [scene.timestamp for scene in scenes] == pytest.approx(times)


@pytest.mark.filterwarnings("error")
def test_a_clip_that_was_trimmed_without_re_encoding_is_not_cut_short(colour_model, make_clip, frames):
    clip = make_clip(frames, times=np.arange(-12, 8) / 10)
    assert [scene.frame for scene in stream(colour_model, clip)] == list(range(8))


@pytest.mark.parametrize(
    ("turned", "size", "box"), [(False, (240, 120), (15, 10, 60, 40)), (True, (120, 240), (80, 15, 110, 60))]
)
def test_pixels_become_square(colour_model, make_clip, frames, turn_clockwise, turned, size, box):
    clip = make_clip(frames[:2], sample_aspect_ratio=Fraction(3, 2))
    scene = next(stream(colour_model, turn_clockwise(clip) if turned else clip))
    assert (scene.width, scene.height) == scene.image.shape[1::-1] == size
    assert scene.ranking[0].box == pytest.approx(box, abs=1)


def test_a_file_gives_the_network_what_its_frame_would(colour_model, clip):
    rgb = cv2.VideoCapture(str(clip)).read()[1][..., ::-1]
    scene = next(stream(colour_model, clip))
    assert np.array_equal(scene.preview, network_input(rgb, colour_model.entry.pixels)[0])
    assert np.array_equal(pickle.loads(pickle.dumps(scene)).image, rgb)


def test_frames_over_the_pixel_limit_are_refused(colour_model, clip):
    colour_model.max_pixels = 19_199
    with pytest.raises(TooLargeError, match="160x120"):
        next(stream(colour_model, clip))


def test_what_is_no_video_fails_at_the_call(colour_model, frames, tmp_path):
    (tmp_path / "text.mp4").write_text("no video")
    (latin := tmp_path / os.fsdecode(b"caf\xe9.mp4")).touch()
    for source, cause in [
        (tmp_path / "absent.mp4", "no such video"),
        (tmp_path, "no such video"),
        (tmp_path / "text.mp4", "cannot be opened"),
        (latin, "UTF-8"),
        (frames[0], "call analyze"),
        (None, "iterable of frames"),
    ]:
        with pytest.raises(ImageError, match=cause):
            stream(colour_model, source)


def test_an_iterable_may_reuse_its_buffer_and_give_its_own_times(colour_model, frames):
    def camera():
        buffer = np.empty_like(frames[0])
        for index, frame in enumerate(frames):
            buffer[:] = frame[..., ::-1]
            yield buffer, 100 + index

    scenes = list(stream(colour_model, camera(), channels="bgr"))
    assert [scene.timestamp for scene in scenes] == list(range(100, 120))
    assert all(np.array_equal(scene.image, frame) for scene, frame in zip(scenes, frames, strict=True))


def test_frames_before_a_failure_still_come(colour_model, frames):
    scenes = stream(colour_model, [frames[0], frames[1], b"no image"])
    assert [next(scenes).timestamp, next(scenes).timestamp] == [0, 1 / 30]
    with pytest.raises(ImageError):
        next(scenes)


def test_reading_runs_a_little_ahead_and_ends_with_the_consumer(colour_model, frames):
    taken, ahead = [], threading.Event()

    def endless():
        while True:
            taken.append(None)
            if len(taken) == 3:
                ahead.set()
            yield frames[0]

    for _ in stream(colour_model, endless()):
        assert ahead.wait(30)
        break
    assert not reading()
    assert len(taken) == 3


@pytest.fixture
def camera(monkeypatch, frames):
    """Replaces OpenCV's capture. It sends one frame, waits for `go`, sends the rest, and is unplugged."""
    unsent = list(frames[..., ::-1])

    class Camera:
        go, released = threading.Event(), threading.Event()

        def __init__(self, *arguments):
            self.isOpened = self.set = lambda *arguments: True
            self.get, self.release = lambda key: -1, self.released.set

        def read(self):
            if len(unsent) < len(frames):
                self.go.wait(30)
            return (True, unsent.pop(0)) if unsent else (False, None)

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    return Camera


def test_a_camera_gives_only_its_newest_frame_and_says_when_it_is_gone(colour_model, frames, camera):
    start, scenes = time.monotonic(), stream(colour_model, 0)
    assert next(scenes).frame == 0
    camera.go.set()
    assert camera.released.wait(30)
    newest = next(scenes)
    assert newest.frame == 19
    assert np.array_equal(newest.image, frames[19])
    assert start <= newest.timestamp <= time.monotonic()
    with pytest.raises(ImageError, match="camera 0: stopped sending"):
        next(scenes)


def test_the_password_of_a_camera_is_not_repeated(colour_model, camera):
    scenes = stream(colour_model, "rtsp://admin:se#c@ret@localhost:554/live?token=secret")
    assert next(scenes).source == "rtsp://localhost:554"
    camera.go.set()
    scenes.close()
    assert camera.released.wait(30)


def test_the_callers_capture_stays_open(colour_model, clip):
    capture = cv2.VideoCapture(str(clip))
    assert len(list(stream(colour_model, capture))) == 20
    assert capture.isOpened()


def test_a_program_may_end_in_the_middle_of_a_live_stream():
    program = """
import cv2, itertools, numpy
from salient_sdk.video.read_ahead import read_ahead
image = numpy.zeros((900, 900), "uint8")
frames = read_ahead((cv2.blur(image, (9, 9)) for _ in itertools.count()), newest_only=True)
next(frames)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_camera_cannot_be_reframed(colour_model, camera):
    with pytest.raises(SalientError, match="camera 0 is live"):
        video.reframe(colour_model, 0, 1, Options())
