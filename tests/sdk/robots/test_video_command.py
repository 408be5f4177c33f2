import json
from pathlib import Path

import cv2
import pytest

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.outputs import OutputFolder
from salient_sdk.cli.video import infer_video
from salient_sdk.errors import ImageError


@pytest.fixture
def infer(colour_model, clip, capfd):
    def run(out=None, as_json=False):
        item, folder = Input(clip, Path(clip.name)), out and OutputFolder(out)
        infer_video(colour_model, item, folder, as_json=as_json, options={"top_k": 5})
        return capfd.readouterr()

    return run


def test_a_line_is_printed_for_each_frame(infer):
    lines = infer().out.splitlines()
    assert len(lines) == 20
    assert lines[3].split()[:5] == ["0.30", "s", "1.", "red", "#1"]
    assert [json.loads(line)["frame"] for line in infer(as_json=True).out.splitlines()] == list(range(20))


def test_a_folder_gets_the_annotated_video_and_the_json_lines(infer, tmp_path, frames):
    printed = infer(tmp_path / "out", as_json=True)
    assert printed.err == ""
    assert printed.out == (tmp_path / "out/clip.mp4.jsonl").read_text() == infer(as_json=True).out
    video = cv2.VideoCapture(str(tmp_path / "out/clip.mp4.overlay.mp4"))
    assert (video.get(cv2.CAP_PROP_FRAME_COUNT), video.get(cv2.CAP_PROP_FPS)) == (20, 10)
    first = cv2.resize(video.read()[1], (160, 120))[..., ::-1]
    assert (first[30, 25].argmax(), first[95, 120].argmax()) == (0, 2)
    assert (first.min(axis=2) > 40).any()  # The clip itself has only pure colours.


def test_an_interrupted_run_leaves_no_output(infer, colour_model, tmp_path, monkeypatch):
    analyze, calls = colour_model.analyze, iter(range(20))

    def interrupted(*arguments, **options):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return analyze(*arguments, **options)

    monkeypatch.setattr(colour_model, "analyze", interrupted)
    with pytest.raises(KeyboardInterrupt):
        infer(tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".salient-journal"]


def test_a_file_that_is_no_video_is_named(infer, clip):
    clip.write_bytes(clip.read_bytes()[:1000])
    with pytest.raises(ImageError, match=r"clip\.mp4: cannot be opened"):
        infer()
