"""A floor for the shipped weights, on scikit-image's freely licensed photos. The boxes are model-labelled."""

import numpy as np
import pytest
from skimage import data

from salient_export.metrics.overlap import box_iou
from salient_sdk import Model
from salient_sdk.store import open_bundle

FACE = (175, 70, 275, 175)


@pytest.fixture(scope="module", params=open_bundle().presets)
def model(request):
    return Model(request.param, "cpu")


@pytest.mark.parametrize(
    ("name", "label", "box"),
    [("astronaut", "person", (20, 15, 365, 512)), ("chelsea", "cat", (0, 0, 420, 300))],
)
def test_the_subject_comes_first_with_its_name(model, name, label, box):
    first = model.rank_objects(getattr(data, name)())[0]
    assert first.label == label and box_iou(box, first.box) > 0.6


def test_the_cup_comes_before_its_table(model):
    scene = model.analyze(data.coffee())
    first = scene.ranking[0]
    assert first.mask[145, 285] and first.mask.mean() < 0.5
    assert scene.segmentation.mask[145, 285] and not scene.segmentation.mask[380, 560]


def test_people_look_at_the_face(model):
    assert model.analyze(data.astronaut()).attention_share([FACE])[0] > 0.2


def test_the_face_is_found(model):
    (face,) = model.analyze(data.astronaut()).faces
    assert box_iou(FACE, face) > 0.5


def test_blank_noise_and_texture_rank_nothing(model):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    pictures = np.zeros_like(noise), np.full_like(noise, 255), noise, data.grass(), data.brick()
    assert [len(model.rank_objects(picture)) for picture in pictures] == [0] * len(pictures)
