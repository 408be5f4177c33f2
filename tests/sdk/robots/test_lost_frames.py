"""Lost frames end alike in every container, and a healthy file never does."""

import numpy as np
import pytest

from salient_sdk.video.sources import open_source

CONTAINERS = [("a.mkv", "libx264"), ("a.ts", "libx264"), ("a.avi", "mpeg4"), ("a.flv", "libx264")]
STEADY = np.arange(60) / 25
UNEVEN = np.cumsum(np.random.default_rng(0).choice([0.04, 0.08, 0.32], 60)).round(2)


@pytest.fixture
def record(make_clip):
    """Sixty frames of noise, each of which fills several packets of a transport stream."""
    noise = np.random.default_rng(0).integers(0, 256, (60, 32, 48, 3), np.uint8)
    return lambda name, codec="libx264", rate=25, **settings: make_clip(
        noise, name, codec=codec, rate=rate, **settings
    )


def read(path, change=bytes):
    path.write_bytes(change(path.read_bytes()))
    feed = open_source(path)
    return [frame.number for frame in feed.frames], feed.timeline


def cut(data):
    return data[: len(data) // 2 + 7]


def zeroed(data):
    start, count = len(data) // 2, len(data) // 10
    return data[:start] + bytes(count) + data[start + count :]


@pytest.mark.parametrize("harm", [cut, zeroed])
@pytest.mark.parametrize(("name", "codec"), CONTAINERS)
def test_lost_frames_are_damage(record, name, codec, harm):
    numbers, timeline = read(record(name, codec), harm)
    assert len(numbers) < 60
    assert timeline.damaged
    assert f"{name}: the file is " in timeline.loss()


@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_damage_shows_at_a_variable_rate(record, name):
    numbers, timeline = read(record(name, times=UNEVEN), zeroed)
    assert timeline.damaged
    assert numbers[:20] == list(range(20))


def test_packets_that_a_network_dropped_are_damage(record):
    def dropped(data):
        """Forty packets of the picture, up to one in the middle of a frame."""
        picture = [at for at in range(0, len(data), 188) if data[at + 1] & 0x1F == 1]
        end = next(index for index in range(400, len(picture)) if not data[picture[index] + 1] & 0x40)
        return data[: picture[end - 40]] + data[picture[end] :]

    numbers, timeline = read(record("a.ts"), dropped)
    assert (timeline.damaged, numbers[-1]) == (True, 59)
    assert f" {60 - len(numbers)} frames are lost" in timeline.loss()


@pytest.mark.parametrize(("name", "codec"), [*CONTAINERS, ("a.mp4", "libx264")])
@pytest.mark.parametrize(
    ("settings", "change"),
    [
        ({"times": STEADY + 2 * (STEADY > 1.5)}, bytes),
        ({"times": UNEVEN}, bytes),
        ({"times": STEADY, "rate": 15, "sound": "aac"}, bytes),
        ({}, lambda data: data + b"a camera's own data" * 20),
        ({"times": STEADY, "rate": 15, "sound": "aac"}, lambda data: data + bytes(5000)),
    ],
    ids=["pause", "variable rate", "longer sound", "trailer", "padding"],
)
def test_a_healthy_file_is_not_damaged(record, name, codec, settings, change):
    numbers, timeline = read(record(name, codec, **settings), change)
    assert (len(numbers), timeline.damaged) == (60, False)
    if name in ("a.mp4", "a.mkv", "a.avi"):
        assert (numbers, timeline.loss()) == (list(range(60)), None)


def test_joined_transport_streams_are_not_damaged(record):
    numbers, timeline = read(record("a.ts"), lambda data: 2 * data)
    assert (len(numbers), timeline.loss()) == (120, None)


def test_an_avi_that_was_written_to_a_pipe_states_no_length(record):
    def unstated(data):
        length = data.index(b"strh") + 40
        return b"RIFF\xff\xff\xff\xff" + data[8:length] + (2**30).to_bytes(4, "little") + data[length + 4 :]

    numbers, timeline = read(record("a.avi", "mpeg4"), unstated)
    assert (len(numbers), timeline.length, timeline.loss()) == (60, None, None)
