"""No run destroys a file that it did not write, or the result of another input."""

import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from PIL import Image

from salient_sdk.cli.inputs import Input
from salient_sdk.cli.outputs import OutputFolder
from salient_sdk.files import WriteError

CROP = ("crop", "--size", "20x20")


def contents(folder):
    return {str(path): path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def feed(name, content):
    os.mkfifo(name)
    threading.Thread(target=Path(name).write_bytes, args=[content], daemon=True).start()


def test_own_and_retouched_files_outlive_a_second_run(salient, put):
    put("in/good.jpg", size=(256, 256))
    Image.new("RGB", (64, 48), "grey").save("in/blank.png")
    salient("cutout", "in", "-o", "out")
    Path("out/blank.png.cutout.png").write_text("cut out by hand")
    Path("out/good.jpg.cutout.png").write_text("retouched")
    Path("out/.partial-notes.txt").write_text("notes")
    before = contents("out")
    for path in Path("in").iterdir():
        path.chmod(0o400)

    again = salient("cutout", "in", "-o", "out")
    assert (again.analyzed, again.exit_code, contents("out")) == ([], 1, before)
    assert "out/blank.png.cutout.png exists and was not written by salient" in again.stderr
    other_options = salient("cutout", "in", "-o", "out", "--trim")
    assert "out/good.jpg.cutout.png was changed after salient wrote it" in other_options.stderr
    assert contents("out") == before
    assert Path("out/.partial-notes.txt").exists()


def test_a_retouched_result_outlives_an_input_that_turns_bad(salient, put):
    put("1.jpg")
    salient(*CROP, "1.jpg")
    Path("crops/1.jpg.20x20.jpg").write_text("retouched")
    Path("1.jpg").write_text("no image")
    assert salient(*CROP, "1.jpg").exit_code == 1
    assert Path("crops/1.jpg.20x20.jpg").read_text() == "retouched"


def test_a_missing_file_is_made_beside_an_edited_one_which_is_not_printed_as_ours(salient, put):
    put("1.jpg")
    first = salient("infer", "1.jpg", "-o", "out", "--json").stdout
    Path("out/1.jpg.json").write_text("edited")
    Path("out/1.jpg.mask.png").unlink()
    assert salient("infer", "1.jpg", "-o", "out", "--json").stdout == first
    assert Path("out/1.jpg.json").read_text() == "edited"
    assert Image.open("out/1.jpg.mask.png").size == (96, 64)


def test_one_inputs_result_never_replaces_anothers(salient, put):
    put("day1/IMG_0001.jpg")
    put("day2/IMG_0001.jpg", "day2/IMG_0002.jpg", size=(64, 96))
    salient(*CROP, "day1")
    first = Path("crops/IMG_0001.jpg.20x20.jpg").read_bytes()
    result = salient(*CROP, "day2")
    assert (result.exit_code, result.stdout) == (1, "crops/IMG_0002.jpg.20x20.jpg\n")
    assert "crops/IMG_0001.jpg.20x20.jpg is the result of another input" in result.stderr
    assert Path("crops/IMG_0001.jpg.20x20.jpg").read_bytes() == first
    assert "day1" not in Path("crops/.salient-journal").read_text()


def test_the_same_typed_path_in_another_folder_is_another_input(salient, put, tmp_path, monkeypatch):
    put("a/1.jpg")
    put("b/1.jpg", size=(64, 96))
    codes = []
    for folder in "ab":
        monkeypatch.chdir(tmp_path / folder)
        codes.append(salient(*CROP, "1.jpg", "-o", "../out").exit_code)
    assert codes == [0, 1]


def test_a_project_that_was_moved_resumes(salient, put, tmp_path, monkeypatch):
    put("old/in/1.jpg")
    monkeypatch.chdir("old")
    salient(*CROP, "in")
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "new"))
    result = salient(*CROP, "in")
    assert (result.exit_code, result.analyzed) == (0, [])
    assert salient(*CROP, "in", "--zoom").analyzed == ["in/1.jpg"]


def test_standard_input_is_told_apart_by_its_content(salient, put):
    put("small.jpg")
    runs = [
        salient("infer", "-", "--json", "-o", "out", stdin=Path(name).read_bytes())
        for name in ("small.jpg", "small.jpg", "photo.jpg")
    ]
    assert [(run.exit_code, len(run.analyzed)) for run in runs] == [(0, 1), (0, 0), (1, 0)]
    assert json.loads(Path("out/stdin.json").read_text())["width"] == 96


@pytest.mark.parametrize("command", [CROP, ("cutout", "--background", "white")])
@pytest.mark.parametrize(
    ("source", "out"),
    [("photo.jpg", "new/../photo.jpg"), ("link.jpg", "photo.jpg"), ("-", "photo.jpg"), ("pipe", "photo.jpg")],
)
def test_the_input_is_never_overwritten(salient, command, source, out):
    before = Path("photo.jpg").read_bytes()
    Path("link.jpg").symlink_to("photo.jpg")
    if source == "pipe":
        feed("pipe", before)
    result = salient(*command, source, "-o", out, stdin=before)
    assert (result.exit_code, Path("photo.jpg").read_bytes()) == (2, before)
    assert "would overwrite the input" in result.stderr


def test_a_named_result_replaces_another_file_and_a_pipe_is_read_once(salient):
    Path("thumb.jpg").write_text("an older one")
    feed("pipe", Path("photo.jpg").read_bytes())
    result = salient(*CROP, "pipe", "-o", "thumb.jpg")
    assert (result.exit_code, result.analyzed, Image.open("thumb.jpg").size) == (0, ["pipe"], (20, 20))


def test_a_folder_of_version_0_1_is_brought_up_to_date_and_loses_nothing(salient, put):
    put("in/1.jpg")
    Path("in/1.jpg.20x20.jpg").write_text("perhaps retouched")
    Path("in/.salient-journal").write_text('\n["0123456789abcdef0123", "1.jpg.20x20.jpg"]')
    result = salient(*CROP, "in", "-o", "in")
    assert (result.exit_code, result.analyzed) == (0, ["in/1.jpg"])
    assert Image.open("in/1.jpg.20x20.jpg").size == (20, 20)
    assert Path("in/.salient-earlier/1.jpg.20x20.jpg").read_text() == "perhaps retouched"
    assert "in/.salient-earlier" in result.stderr


def test_a_file_saved_while_the_result_is_being_made_stays(photo, tmp_path):
    def make():
        (tmp_path / "1.txt").write_text("theirs")
        return [b"ours"]

    with pytest.raises(WriteError, match="not written by salient"):
        OutputFolder(tmp_path).update(Input(photo, Path("1")), [".txt"], None, make)
    assert (os.listdir(tmp_path), (tmp_path / "1.txt").read_text()) == (["1.txt"], "theirs")


def test_what_an_input_lost_is_said_again_on_resuming(photo, tmp_path):
    def write(drafts):
        drafts[0].write_text("the rest")
        return ["frames 2 to 5 are lost"]

    for writer in (write, None):
        folder = OutputFolder(tmp_path)
        folder.update_files(Input(photo, Path("1")), [".txt"], None, writer)
        assert folder.losses == ["frames 2 to 5 are lost"]


@pytest.mark.parametrize(
    ("loss", "line", "status"),
    [("frames are lost", "error: frames are lost\n", 1), ("warning: a gap", "warning: a gap\n", 0)],
)
def test_a_videos_loss_is_told_once_in_every_run(salient, monkeypatch, loss, line, status):
    def crop_video(model, source, targets, options):
        targets[0][1].write_text("the rest")
        return [loss]

    monkeypatch.setattr("salient_sdk.cli.video.require_writer", lambda: None)
    monkeypatch.setattr("salient_sdk.cli.video.crop_video", crop_video)
    Path("clip.mp4").write_text("damaged")
    for out in ("crops", "crops", "one.mp4"):
        result = salient(*CROP, "clip.mp4", "-o", out)
        assert (result.stderr, result.exit_code) == (line, status)
        assert Path(result.stdout.strip()).read_text() == "the rest"
