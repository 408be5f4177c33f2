"""Labelling with teachers whose answers are known."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from salient_export.data import DataError, masks, read_dataset
from salient_export.recipe import load_recipe
from salient_export.teachers import merging
from salient_export.teachers.folder import teach
from salient_export.teachers.panel import Panel
from salient_export.teachers.shapes import Shape, is_whole_object
from salient_export.training.starting import without_maps_of

WIDTH, HEIGHT = 200, 150
BIRD, SIGN, TABLE, FAINT = (20, 20, 60, 60), (140, 20, 180, 50), (0, 90, 200, 150), (90, 20, 110, 40)


def area(x0, y0, x1, y1):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[y0:y1, x0:x1] = True
    return mask


class Teachers:
    """Sees a bird that is none, a table and something faint. People look at the bird and at a sign."""

    preset = "fake"

    def __init__(self, dies_after=None):
        self.calls, self.dies_after, self.points = 0, dies_after, []

    def analyze(self, pixels, top_k):
        if self.calls == self.dies_after:
            raise KeyboardInterrupt
        self.calls += 1
        y, x = np.ogrid[:HEIGHT, :WIDTH]
        gaze = sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / 200) for a, b in ((40, 40), (160, 35)))
        found = ((BIRD, "bird", 0.99), (TABLE, "dining table", 0.99), (FAINT, "cup", 0.6))
        return SimpleNamespace(
            ranking=[SimpleNamespace(mask=area(*box), label=name, confidence=p) for box, name, p in found],
            segmentation=SimpleNamespace(probability=area(*BIRD).astype("f"), attention=gaze.astype("f")),
        )

    def is_misnamed(self, pixels, shape):
        return shape.label == "bird"

    def objects_at(self, pixels, points):
        self.points = points * (WIDTH, HEIGHT)
        return [area(*SIGN), area(145, 25, 155, 45)]  # The sign, and one of its letters.

    def redrawn(self, pixels, masks):
        return list(masks)

    def panel(self, segmenter=True):
        return lambda: Panel(self, self, self if segmenter else None)


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in "abc":
        Image.new("RGB", (WIDTH, HEIGHT)).save(tmp_path / "photos" / f"{name}.png")
    return tmp_path / "photos"


def test_a_bare_folder_gets_objects_of_any_class_and_maps(photos, tmp_path):
    teachers = Teachers()
    assert teach(photos, tmp_path / "out", teachers.panel()).labelled == 3
    np.testing.assert_allclose(teachers.points, [[160.5, 35.5]])
    sample = read_dataset(tmp_path / "out", "train")[0]
    assert {one.box: (one.label, one.crowd) for one in sample.taught} == {
        BIRD: (None, False),
        SIGN: (None, False),
        TABLE: ("dining table", False),
        FAINT: ("cup", True),
    }
    assert sample.annotations is None and all(one.model_labelled for one in sample.taught)
    assert (masks.read_binary(sample.taught_mask) == area(*BIRD)).all()
    assert sample.taught_attention and sample.salient_mask is None


def test_the_segmenter_redraws_the_sure_objects_alone(photos, tmp_path):
    teachers = Teachers()
    teachers.redrawn = lambda pixels, given: [np.roll(mask, -1, axis=0) for mask in given]
    teach(photos, tmp_path / "out", teachers.panel(), limit=1)
    (sample,) = (one for one in read_dataset(tmp_path / "out", "train") if one.taught)
    boxes = {one.box for one in sample.taught}
    assert {(BIRD[0], BIRD[1] - 1, BIRD[2], BIRD[3] - 1), SIGN, FAINT} <= boxes


def test_a_teacher_in_training_replaces_the_stored_maps_that_it_draws(photos, tmp_path):
    teach(photos, tmp_path / "out", Teachers().panel())
    teacher = load_recipe("default", ["heads.attention=false"])
    sample = without_maps_of(teacher, read_dataset(tmp_path / "out", "train"))[0]
    assert sample.taught_mask is None and sample.taught_attention and sample.taught


def test_a_preset_with_a_lower_threshold_is_trusted_sooner(photos, tmp_path):
    teachers = Teachers()
    teach(photos, tmp_path / "out", lambda: Panel(teachers, teachers, teachers, threshold=0.3))
    assert not any(one.crowd for one in read_dataset(tmp_path / "out", "train")[0].taught)


def test_a_killed_run_resumes_and_more_teachers_redo_what_fewer_did(photos, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        teach(photos, out, Teachers(dies_after=2).panel(segmenter=False))
    tally = teach(photos, out, Teachers().panel(segmenter=False))
    assert (tally.labelled, tally.earlier) == (1, 2)
    doubts = masks.decode_all(
        [one for one in read_dataset(out, "train")[0].taught if one.crowd],
        SimpleNamespace(height=HEIGHT, width=WIDTH),
    )
    assert doubts[:, 35, 160].any()
    assert teach(photos, out, Teachers().panel(), limit=2).labelled == 2
    assert teach(photos, out, Teachers().panel(segmenter=False)).labelled == 0
    (photos / "c.png").rename(photos / "d.png")
    with pytest.raises(DataError, match="other photos"):
        teach(photos, out, Teachers().panel())


def test_peoples_labels_are_kept_and_val_is_left_alone(photos, tmp_path):
    data = tmp_path / "data"
    for split in ("train", "val"):
        (data / split / "images").mkdir(parents=True)
        Image.new("RGB", (WIDTH, HEIGHT)).save(data / split / "images" / "a.png")
    coco = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": 17, "segmentation": masks.encode(area(*BIRD))}],
    }
    (data / "train" / "instances.json").write_text(json.dumps(coco))
    (data / "train" / "faces.json").write_text(json.dumps({"a": [[1, 2, 3, 4]]}))
    teach(data, tmp_path / "out", Teachers().panel())
    (sample,) = read_dataset(tmp_path / "out", "train")
    assert [(one.label, one.model_labelled) for one in sample.annotations] == [("cat", False)]
    assert BIRD not in [one.box for one in sample.taught] and sample.faces == ((1, 2, 3, 4),)
    assert not (tmp_path / "out" / "val").exists()


def test_a_drawn_salient_mask_gives_the_outlines_and_what_the_model_missed():
    pair = [Shape(area(22, 22, 49, 78), "person"), Shape(area(51, 18, 84, 78), "dog")]
    fitted = merging.fitted_to_salient(pair, area(20, 20, 80, 80) | area(*SIGN))
    assert [shape.label for shape in fitted] == ["person", "dog", None]
    for shape, box in zip(fitted, [(20, 20, 50, 80), (50, 20, 80, 80), SIGN], strict=True):
        assert np.count_nonzero(shape.mask != area(*box)) < 5


@pytest.mark.parametrize(
    ("mask", "whole"),
    [
        (area(*SIGN), True),
        (area(0, 40, 30, 80), True),
        (area(0, 0, 30, 40), False),
        (area(20, 20, 180, 130), False),
        (area(20, 20, 100, 100) & ~area(26, 26, 100, 100), False),
    ],
)
def test_walls_and_floors_are_no_objects(mask, whole):
    assert is_whole_object(mask) == whole
