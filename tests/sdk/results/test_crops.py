"""Crops of an 800x600 photo with known faces, objects and text."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from salient_sdk.errors import ModelError
from salient_sdk.images import load_image
from salient_sdk.options import Options
from salient_sdk.results import Scene, build_scene

BLANK = np.full((600, 800), 230, np.uint8)


@pytest.fixture
def make(predict):
    def make(objects=(), faces=None, gaze=(400, 300), image=BLANK, labels=None):
        def shares(boxes):
            return (np.reshape(boxes, (-1, 4)) / (800, 600, 800, 600)).astype(np.float32)

        boxes = shares([box for _, box in objects])
        prediction = predict(boxes, [label for label, _ in objects], (gaze[0] / 800, gaze[1] / 600))
        prediction = replace(prediction, faces=None if faces is None else shares(faces))
        return build_scene(load_image(image), prediction, Options(labels=labels))

    return make


def share(crop, box):
    sides = np.minimum(crop[2:], box[2:]) - np.maximum(crop[:2], box[:2])
    return sides.clip(0).prod() / np.subtract(box[2:], box[:2]).prod()


def test_faces_are_pixel_boxes_that_json_keeps(make):
    faces = [(100, 60, 200, 180), (500, 90, 540, 140)]
    scene = make(faces=faces)
    assert scene.faces == Scene.from_dict(scene.to_dict()).faces == faces
    assert make(faces=[]).faces == [] and make().to_dict()["faces"] is None
    with pytest.raises(ModelError, match="no faces output"):
        _ = make().faces


@pytest.mark.parametrize("seed", range(8))
def test_every_face_is_whole_or_out_and_one_is_in(make, seed):
    random = np.random.default_rng(seed)
    faces = [(x, y, x + 60, y + 80) for x, y in random.integers(0, (740, 520), (3, 2))]
    scene = make(faces=faces, gaze=random.integers(0, (800, 600)))
    for aspect in (9 / 16, 1, 3):
        shares = {share(scene.crop(aspect), face) for face in faces}
        assert 1 in shares and shares <= {0, 1}


def test_an_object_at_the_edge_is_not_cut(make):
    cup = (520, 250, 620, 350)
    assert 0.2 < share(make().crop(9 / 16), cup) < 0.8
    assert share(make([("dog", (360, 260, 440, 340)), ("cup", cup)]).crop(9 / 16), cup) in (0, 1)


@pytest.mark.parametrize("ink", [20, 255])
def test_a_line_of_text_is_not_cut(make, ink):
    image = np.full((600, 800), 140, np.uint8)
    text, font = "Big sale today", cv2.FONT_HERSHEY_SIMPLEX
    length = cv2.getTextSize(text, font, 1, 3)[0][0]  # OpenCV 5's letters are narrower than 4's.
    cv2.putText(image, text, (606 - length, 120), font, 1, ink, 3)
    x, y, width, height = cv2.boundingRect((image != 140).view(np.uint8))
    line = (x, y, x + width, y + height)
    assert 0.2 < share(make().crop(9 / 16), line) < 0.9
    assert share(make(image=image).crop(9 / 16), line) > 0.98


@pytest.mark.parametrize("faces", [None, [(650, 120, 710, 200)]])
@pytest.mark.parametrize(("label", "box"), [("person", (600, 100, 760, 600)), ("dog", (300, 400, 440, 560))])
def test_labels_move_the_crop_to_the_object(make, faces, label, box):
    objects = [(None, (20, 200, 200, 300)), ("person", (600, 100, 760, 600)), ("dog", (300, 400, 440, 560))]
    assert share(make(objects, gaze=(110, 250)).crop(0.4), box) == 0
    scene = make(objects, faces, gaze=(110, 250), labels={label})
    for result in (scene, Scene.from_dict(scene.to_dict())):
        assert share(result.crop(0.4), box) == 1


def test_zoom_is_tight_around_the_first_object(make):
    scene = make([("cup", (500, 300, 600, 400))])
    assert scene.crop(1, zoom=True) == pytest.approx((492, 292, 608, 408), abs=1)
    assert scene.crop(2, zoom=True) == pytest.approx((434, 292, 666, 408), abs=2)
    assert make([("cup", (700, 500, 800, 600))]).crop(1, zoom=True) == pytest.approx(
        (692, 492, 800, 600), abs=1
    )
    assert make().crop(1, zoom=True) == make().crop(1)


@pytest.mark.parametrize(
    "faces", [None, [(370, 120, 430, 200)], [(370, 120, 430, 200), (460, 130, 520, 210)]]
)
def test_zoom_on_a_person_is_head_and_shoulders(make, faces):
    box = make([("person", (320, 100, 480, 600))], faces, gaze=(400, 160)).crop(1, zoom=True)
    assert box[1] <= 100 and 230 < box[3] < 330 and box[2] - box[0] == box[3] - box[1]
    assert share(box, (370, 120, 430, 200)) == 1
    assert all(share(box, face) in (0, 1) for face in faces or ())


def test_a_zoomed_thumbnail_shows_the_object(make):
    image = BLANK.copy()
    image[300:400, 500:600] = 0
    small = make([("cup", (500, 300, 600, 400))], image=image).thumbnail((58, 58), zoom=True)
    assert (np.asarray(small) < 115).mean() == pytest.approx((100 / 116) ** 2, abs=0.03)
