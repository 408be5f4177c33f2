"""Runs the examples on the astronaut, whose face is at about (225, 115) of 512x512."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from PIL import Image

import salient_sdk

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def run(monkeypatch, model, photo, tmp_path, capsys):
    def run(name):
        monkeypatch.setattr(salient_sdk, "Model", lambda: model)
        monkeypatch.setattr(sys, "argv", [name, str(photo), str(tmp_path)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_crop(run, tmp_path):
    _, x, y = run("crop.py").replace("%", "").replace(";", "").split()
    assert (int(x), int(y)) == pytest.approx((44, 23), abs=8)
    sizes = {path.stem: Image.open(path).size for path in tmp_path.iterdir()}
    assert sizes == {"square": (400, 400), "story": (270, 480), "banner": (600, 200)}


def test_cutout(run, tmp_path):
    run("cutout.py")
    alpha = Image.open(tmp_path / "foreground.png").getchannel("A")
    assert (alpha.getpixel((225, 115)), alpha.getpixel((490, 20))) == (255, 0)
    first = Image.open(tmp_path / "first.jpg")
    assert first.width < 512 and min(first.getpixel((0, 0))) > 250


def test_plot(run, tmp_path):
    assert "rank=1, label='person'" in run("plot.py")
    assert json.loads((tmp_path / "scene.json").read_text())["schema"] == 1
    assert Image.open(tmp_path / "plot.png").size == (512, 512)
