"""`infer`, `crop` and `cutout` inside this process, on the session's model."""

import errno
import io
import json
import ntpath
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from salient_sdk.cli import inputs
from salient_sdk.errors import SalientError

SUFFIXES = (".heatmap.jpg", ".json", ".mask.png", ".overlay.jpg", ".ranks.png", ".regions.png")


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("[!.]*") if path.is_file())


def outputs(*names):
    return sorted(name + suffix for name in names for suffix in SUFFIXES)


def test_the_table_lists_the_ranking(salient, model):
    lines = salient("infer", "photo.jpg", "-k", "2").stdout.splitlines()
    ranking = model.analyze("photo.jpg", top_k=2).ranking
    assert lines[0] == "photo.jpg (512x512)"
    assert [line.split()[0] for line in lines[2:-1]] == [str(obj.rank) for obj in ranking]
    assert "person" in lines[2]


def test_json_is_alone_on_stdout_and_bad_files_get_a_line_each(salient, model):
    Path("text.jpg").write_text("no image")
    result = salient("infer", "--json", "gone.jpg", "text.jpg", "photo.jpg")
    assert [json.loads(line) for line in result.stdout.splitlines()] == [model.analyze("photo.jpg").to_dict()]
    assert [line.split(":")[1].strip() for line in result.stderr.splitlines()] == ["gone.jpg", "text.jpg"]
    assert result.exit_code == 1


def test_names_stay_text(salient, put):
    name = '[red]"a"\n\x1b[2J:smile:é.jpg'
    put(name)
    assert salient("infer", name).stdout.startswith(r'[red]"a"\n\x1b[2J:smile:é.jpg (96x64)')
    assert json.loads(salient("infer", name, "--json", "-o", "out").stdout)["source"] == name
    assert salient("infer", f"gone{name}").stderr.count("\n") == 1


def test_the_written_maps_are_the_apis(salient, model):
    assert "person" in salient("infer", "photo.jpg", "-o", "out").stdout
    scene = model.analyze("photo.jpg")
    assert np.array_equal(Image.open("out/photo.jpg.ranks.png"), scene.ranking.rank_map)
    assert np.array_equal(Image.open("out/photo.jpg.mask.png"), scene.segmentation.mask * 255)
    assert np.array_equal(Image.open("out/photo.jpg.regions.png"), scene.segmentation.regions)
    for name, picture in (("overlay", scene.plot()), ("heatmap", scene.heatmap())):
        assert np.abs(np.asarray(Image.open(f"out/photo.jpg.{name}.jpg"), int) - picture).mean() < 5


def test_a_tree_is_mirrored_past_bad_and_hidden_files_and_loops(salient, put):
    put("in/a/1.jpg", "in/a/1.PNG", "in/b/1.jpg", "in/.cache/1.jpg")
    for name in ("in/a/0.jpg", "in/a/._1.jpg", "in/notes.txt"):
        Path(name).write_text("no image")
    Path("in/b/up").symlink_to("..")
    result = salient("infer", "in", "-o", "out")
    assert files("out") == outputs("a/1.jpg", "a/1.PNG", "b/1.jpg")
    assert (result.exit_code, result.stdout, result.stderr.count("error:")) == (1, "", 1)


def test_files_of_one_name_do_not_collide(salient, put):
    put("a/1.jpg", "b/1.jpg")
    salient("infer", "a/1.jpg", "b/1.jpg", "b", "-o", "out")
    assert files("out") == outputs("a/1.jpg", "b/1.jpg")


def test_resuming_redoes_exactly_what_is_missing_or_stale(salient, put):
    put("in/1.bmp", "in/2.bmp", "in/3.bmp")
    first = salient("infer", "in", "-o", "out", "--json")
    again = salient("infer", "in", "-o", "out", "--json")
    assert (again.analyzed, again.stdout) == ([], first.stdout)

    # What a kill leaves: part of a set, a temporary file and a torn line.
    Path("out/1.bmp.json").rename("out/.partial-0123456789abcdef.json")
    with open("out/.salient-journal", "a") as journal:
        journal.write('\n["torn')
    # Another picture under the same size and date.
    before = os.stat("in/2.bmp")
    Image.new("RGB", (96, 64)).save("in/2.bmp")
    os.utime("in/2.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert salient("infer", "in", "-o", "out").analyzed == ["in/1.bmp", "in/2.bmp"]
    assert sorted(os.listdir("out")) == [".salient-journal", *outputs("1.bmp", "2.bmp", "3.bmp")]
    assert salient("infer", "in", "-o", "out").analyzed == []

    Path("in/3.bmp").write_text("no image")
    assert len(salient("infer", "in", "-o", "out", "-k", "1").analyzed) == 2
    assert files("out") == outputs("1.bmp", "2.bmp")


@pytest.mark.parametrize("out", ["in", "in/out"])
def test_outputs_never_become_inputs(salient, put, out):
    put("in/a/1.jpg")
    salient("infer", "in", "-o", out)
    made = files("in")
    assert salient("infer", "in", "-o", out).analyzed == []
    assert salient("infer", *map(str, Path("in").rglob("*.jpg")), "-o", out).analyzed in ([], ["in/a/1.jpg"])
    assert salient("infer", "in/a", "--json").analyzed == ["in/a/1.jpg"]
    assert len(made) == 1 + len(SUFFIXES)


def test_a_users_file_is_never_overwritten(salient, put):
    put("in/1.jpg", "in/1.jpg.mask.png")
    before = Path("in/1.jpg.mask.png").read_bytes()
    result = salient("infer", "in", "-o", "in")
    assert (result.exit_code, "not written by salient" in result.stderr) == (1, True)
    assert Path("in/1.jpg.mask.png").read_bytes() == before
    before = Path("photo.jpg").read_bytes()
    assert salient("crop", "photo.jpg", "--size", "9x9", "-o", "in/../photo.jpg").exit_code == 2
    assert Path("photo.jpg").read_bytes() == before


def test_a_full_disk_ends_the_run_and_leaves_no_part(salient, monkeypatch):
    def write_bytes(path, content, write=Path.write_bytes):
        write(path, content[:9])
        if path.suffix == ".json":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    with pytest.raises(SalientError, match="No space"):
        salient("infer", "photo.jpg", "-o", "out")
    assert os.listdir() == ["photo.jpg"]


def test_crops_are_upright_without_exif_and_can_be_cut_out_in_turn(salient):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a camera"
    Image.open("photo.jpg").rotate(90).save("turned.jpg", exif=exif)
    result = salient("crop", "photo.jpg", "turned.jpg", "--size", "300x400")
    plain, turned = map(Image.open, result.stdout.splitlines())
    assert (turned.filename, turned.size) == ("crops/turned.jpg.300x400.jpg", (300, 400))
    assert not turned.getexif()
    colours = [np.asarray(image.resize((2, 4), Image.Resampling.BOX), float) for image in (plain, turned)]
    assert np.abs(colours[0] - colours[1]).mean() < 10
    assert len(salient("cutout", "crops").analyzed) == 2


def test_cutouts_are_the_apis_and_keep_the_profile(salient, model):
    from PIL import ImageCms

    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.open("photo.jpg").save("tagged.png", icc_profile=profile)
    scene = model.analyze("tagged.png")
    salient("cutout", "tagged.png")
    assert np.array_equal(Image.open("cutouts/tagged.png.cutout.png"), scene.cutout())
    salient("cutout", "tagged.png", "--rank", "1", "--trim", "--background", "red", "-o", "one.jpg")
    one = Image.open("one.jpg")
    assert (one.size, one.info["icc_profile"]) == (scene.ranking[0].cutout(trim=True).size, profile)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cutout photo.jpg --rank 99", "no object of rank 99"),
        ("cutout blank.png", "nothing is salient"),
        ("cutout photo.jpg -o a.jpg", "no transparency"),
        ("cutout photo.jpg blank.png -o a.png", "give a folder"),
        ("crop photo.jpg --size 400", "such as 400x400"),
        ("crop photo.jpg --size 4x4 --format gif", "cannot write .gif"),
        ("infer photo.jpg -o blank.png", "not a folder"),
        ("infer empty", "no images"),
        ("crop photo.jpg --size 4x4 --size 5x5 -o a.jpg", "give a folder"),
        ("crop photo.jpg blank.png --size 4x4 -o -", "give a folder"),
        ("crop photo.jpg --size 4x4 -o v.mp4", "cannot write .mp4"),
        ("crop bad.mp4 --size 4x4 -o new/v.mp4", "bad.mp4"),
        ("crop bad.mp4 --size 4x4", "bad.mp4"),
        ("crop bad.mp4 --size 4x4 -o v.jpg", "a video needs"),
        ("crop bad.mp4 --size 4x4 --zoom", "not videos"),
        ("cutout bad.mp4", "not videos"),
        ("cutout blank.png -o new/deep/a.png", "nothing is salient"),
        ("infer photo.jpg --area a=0.1,0.1,0.5,0.5", "whole pixels or percent"),
        ("infer photo.jpg --area a=300,300,50,50", "far corner"),
        ("infer photo.jpg --area a=0,0,5,5 --area a=5,5,9,9", "two areas"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(salient, words, message):
    Image.new("RGB", (64, 48), "grey").save("blank.png")
    Path("empty").mkdir()
    Path("bad.mp4").write_text("no video")
    result = salient(*words.split())
    assert result.exit_code and message in result.stderr
    assert sorted(os.listdir()) == ["bad.mp4", "blank.png", "empty", "photo.jpg"]


def test_each_size_is_written_from_one_pass(salient):
    result = salient("crop", "photo.jpg", "--size", "40x30", "--size", "20x50", "--size", "40x30")
    assert [Image.open(path).size for path in result.stdout.splitlines()] == [(40, 30), (20, 50)]
    assert result.analyzed == ["photo.jpg"]


@pytest.mark.parametrize("zoom", [False, True])
def test_crop_json_gives_the_boxes_and_writes_only_when_told(salient, model, zoom):
    words = ["crop", "photo.jpg", "--size", "30x10", "--size", "64x64", "--json", *["--zoom"] * zoom]
    printed, scene = salient(*words).stdout, model.analyze("photo.jpg")
    assert json.loads(printed)["crops"] == [
        {"size": [30, 10], "box": list(scene.crop(3, zoom=zoom))},
        {"size": [64, 64], "box": list(scene.crop(1, zoom=zoom))},
    ]
    assert os.listdir() == ["photo.jpg"]
    saved = salient(*words, "-o", "out", "--format", "png")
    assert (saved.stdout, saved.analyzed) == (printed, ["photo.jpg"])
    assert np.array_equal(Image.open("out/photo.jpg.64x64.png"), scene.thumbnail((64, 64), zoom=zoom))


def test_a_dash_is_standard_output(salient, model):
    scene = model.analyze("photo.jpg")
    cutout = salient("cutout", "-", "-o", "-", stdin=Path("photo.jpg").read_bytes()).stdout_bytes
    assert np.array_equal(Image.open(io.BytesIO(cutout)), scene.cutout())
    crop = salient("crop", "photo.jpg", "--size", "40x30", "--format", "webp", "-o", "-").stdout_bytes
    assert (Image.open(io.BytesIO(crop)).format, Image.open(io.BytesIO(crop)).size) == ("WEBP", (40, 30))
    assert json.loads(salient("infer", "photo.jpg", "-o", "-").stdout) == scene.to_dict()
    assert os.listdir() == ["photo.jpg"]


def test_areas_get_their_shares_in_every_form(salient, model):
    words = ["infer", "photo.jpg", "--area", "a=b=150,50,300,200", "--area", "low=0,50%,9999,100%"]
    boxes = [[150, 50, 300, 200], [0, 256, 512, 512]]
    shares = model.analyze("photo.jpg").attention_share(boxes)
    areas = json.loads(salient(*words, "--json").stdout)["areas"]
    assert [(area["name"], area["box"]) for area in areas] == [("a=b", boxes[0]), ("low", boxes[1])]
    assert [area["share"] for area in areas] == pytest.approx(shares, abs=1e-4)
    table = salient(*words).stdout
    assert table.splitlines()[-3].split()[:2] == ["a=b", f"{areas[0]['share']:.1%}"]
    salient("infer", "photo.jpg", "-o", "out")
    assert salient(*words, "-o", "out").stdout == table


def test_inputs_on_two_windows_drives_get_names_of_their_own(monkeypatch):
    monkeypatch.setattr(inputs, "os", SimpleNamespace(path=ntpath))
    name = inputs.namer([r"C:\photos\a", r"c:\photos\b", r"D:\a", r"\\nas\share\a"])
    paths = [r"C:\photos\a\1.jpg", r"D:\a\1.jpg", r"\\nas\share\a\1.jpg"]
    assert list(map(name, paths)) == [r"C\a\1.jpg", r"D\1.jpg", r"NAS_SHARE\1.jpg"]
    assert inputs.namer([r"D:\a"])(r"D:\a\1.jpg") == "1.jpg"


def test_an_image_that_runs_out_of_memory_is_named_and_the_rest_are_done(salient, put, model, monkeypatch):
    def load(image, load=model.load, **options):
        if str(image) == "in/2.jpg":
            np.empty(1 << 60, np.uint8)
        return load(image, **options)

    monkeypatch.setattr(model, "load", load)
    put("in/1.jpg", "in/2.jpg", "in/3.jpg")
    result = salient("crop", "in", "--size", "9x9")
    assert (result.exit_code, files("crops")) == (1, ["1.jpg.9x9.jpg", "3.jpg.9x9.jpg"])
    assert result.stderr.startswith("error: in/2.jpg: Not enough memory")


@pytest.mark.parametrize("extension", ["jpg", "png", "tiff"])
def test_results_keep_the_photos_dpi(salient, extension):
    Image.open("photo.jpg").save("print.png", dpi=(300, 300))
    salient("cutout", "print.png", "--background", "white", "-o", f"a.{extension}")
    assert Image.open(f"a.{extension}").info["dpi"] == pytest.approx((300, 300), abs=0.1)
