"""The examples and commands, with the shipped model."""

import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from salient_sdk import cli, video
from salient_sdk.images import load_image

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def pan(photo, make_clip):
    pixels = load_image(photo).pixels
    return make_clip([pixels[:, shift : shift - 16] for shift in (0, 4, 8)], "pan.mp4")


def salient(*arguments):
    result = CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_video_stream(example, pan):
    assert re.fullmatch(r"0\.00 s: look at person #1, at \(\d+, \d+\)\n", example("video_stream.py", pan))


def test_video_callback(example, photo):
    assert example("video_callback.py", photo).count("s: person #1") == 3


def test_depth_position(example, photo, tmp_path):
    width, height = Image.open(photo).size
    Image.fromarray(np.full((height, width), 1500, np.uint16)).save(tmp_path / "depth.png")
    printed = example("depth_position.py", photo, tmp_path / "depth.png", 500, 500, width / 2, height / 2)
    assert re.match(r"1\. person: x=\S+ y=\S+ z=1\.50 m", printed)


def test_infer_takes_a_video(pan, tmp_path):
    salient("infer", pan, "-o", tmp_path / "out", "--top-k", 1)
    frames = map(json.loads, (tmp_path / "out/pan.mp4.jsonl").read_text().splitlines())
    found = [[(obj["label"], obj["track_id"]) for obj in frame["objects"]] for frame in frames]
    assert found == [[("person", 1)]] * 3
    assert (tmp_path / "out/pan.mp4.overlay.mp4").exists()


def test_ros_bag_and_reading_its_result(example, messages, record, photo, tmp_path):
    rgb = load_image(photo).pixels
    record(tmp_path / "in", [("/camera", messages.image(rgb, "rgb8", seconds)) for seconds in (1, 1.25)])
    salient("ros-bag", tmp_path / "in", tmp_path / "out", "--topic", "/camera", "--top-k", 1)
    lines = example("ros_read_bag.py", tmp_path / "out").splitlines()
    assert [line.split(" at ")[0] for line in lines] == ["1.00 s: 1. person #1", "1.25 s: 1. person #1"]


def test_the_ros_commands_smooth_as_the_library_does():
    assert cli.ros.SMOOTHING == video.SMOOTHING
