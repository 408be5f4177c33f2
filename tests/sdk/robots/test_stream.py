import os
import struct
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest

from salient_sdk.errors import ImageError, SalientError
from salient_sdk.video import stream
from salient_sdk.video.writer import write_video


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


def test_a_phone_video_is_upright(colour_model, clip):
    data = bytearray(clip.read_bytes())
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 65536, 0, -65536, 0)  # A quarter turn clockwise.
    clip.write_bytes(data)
    scene = next(stream(colour_model, clip))
    assert (scene.width, scene.height) == (120, 160)
    assert scene.ranking[0].box == pytest.approx((80, 10, 110, 40), abs=1)


@pytest.mark.parametrize("name", ["at10:30.mp4", "100%d.mp4", "видео 1.MP4"])
def test_any_file_name_works(colour_model, frames, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / name, frames[:2], 10)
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
    with pytest.warns(UserWarning, match="ends at 0.9 s of 2.0 s"):
        times = [scene.timestamp for scene in stream(colour_model, path)]
    assert times == pytest.approx([0, 0.1, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])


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


def test_a_video_that_fails_midway_leaves_no_file(frames, tmp_path):
    def failing():
        yield frames[0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_video(tmp_path / "out.mp4", failing(), 10)
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_is_noticed(tmp_path):
    resource = pytest.importorskip("resource")
    noise = np.random.default_rng(0).integers(0, 256, (20, 120, 160, 3), dtype=np.uint8)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(SalientError, match="disk full"):
            write_video(tmp_path / "out.mp4", noise, 10)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == []
