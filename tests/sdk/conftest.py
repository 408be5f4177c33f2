import shutil
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from salient_sdk.cli import app, run


@pytest.fixture
def salient(model, photo, tmp_path, monkeypatch):
    """Runs a command in a folder that holds photo.jpg. `.analyzed` lists what reached the network."""
    analyzed, scene = [], model.scene

    def spy(picture, options):
        analyzed.append(getattr(picture, "source", None))
        return scene(picture, options)

    def invoke(*words, stdin=None):
        analyzed.clear()
        result = CliRunner().invoke(app, words, input=stdin, catch_exceptions=False)
        result.analyzed = sorted(analyzed)
        return result

    monkeypatch.setattr(model, "scene", spy)
    monkeypatch.setattr(run, "Model", lambda *_: model)
    monkeypatch.chdir(tmp_path)
    shutil.copy(photo, "photo.jpg")
    return invoke


@pytest.fixture
def put(photo):
    """Saves the photo, small, under each name."""

    def save(*names, size=(96, 64)):
        for name in names:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Image.open(photo).resize(size).save(name)

    return save
